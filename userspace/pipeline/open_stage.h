#pragma once

#include "pipeline/shared.h"

namespace phaseprof {

// The open thread. Builds delete programs and response files within milliseconds of using them, so
// BPF wakes this thread at once, and it opens them long before the record thread needs them.
class OpenStage {
 public:
  explicit OpenStage(Shared& shared) : shared_(shared) {}

  // Works until the pipeline is stopping.
  void run();

 private:
  void open(const Sighting& sighting);

  Shared& shared_;
};

}  // namespace phaseprof
