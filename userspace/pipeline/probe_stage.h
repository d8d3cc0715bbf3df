#pragma once

#include "pipeline/shared.h"

namespace phaseprof {

// The probe thread. It plans probes for the files that the target runs, and hands them to the gate
// process. It also makes the periodic requests to the kernel, which may be slow.
class ProbeStage {
 public:
  explicit ProbeStage(Shared& shared);

  // For the thread that starts the pipeline, before run() begins and after it returns.
  Prober& prober() { return prober_; }
  // Works until its queue is closed, and then removes the probes.
  void run();

 private:
  void report(const ProbeEvent& change);
  void handle(SightedFile& sighted);
  void handle(const ProbeRequests& requests);
  void ask_for_progress_if_due();
  void take_census_if_due();

  Shared& shared_;
  Prober prober_;
  Nanos last_progress_{};
  Nanos next_census_{};
  uint64_t known_losses_ = 0;
};

}  // namespace phaseprof
