// The last three stages. They may be slow without losing events, as long as their queues have room.
#pragma once

#include "pipeline/shared.h"

namespace phaseprof {

// The count thread. It shows each batch to the observing plug-in, ahead of the two stages that can
// be held up by a file or the disk.
class CountStage {
 public:
  explicit CountStage(Shared& shared) : shared_(shared) {}

  // Works until its queue is closed.
  void run();

 private:
  Shared& shared_;
};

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
