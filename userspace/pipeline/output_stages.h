// The last two stages. They may be slow without losing events, as long as their queues have room.
#pragma once

#include "pipeline/shared.h"

namespace phaseprof {

// The name thread. It asks the sandbox for the names of new frames, and adds them to each batch.
class NameStage {
 public:
  explicit NameStage(Shared& shared) : shared_(shared), debuginfod_(shared.options.debuginfod) {}

  // Works until its queue is closed.
  void run();

 private:
  Namer::Sources sources();

  Shared& shared_;
  std::optional<Debuginfod> debuginfod_;
};

// The store thread. It gives each batch to the output plug-in.
class StoreStage {
 public:
  explicit StoreStage(Shared& shared) : shared_(shared) {}

  // Works until its queue is closed.
  void run();

 private:
  Shared& shared_;
};

}  // namespace phaseprof
