#pragma once

#include "pipeline/shared.h"

namespace phaseprof {

// The drain thread. It empties the kernel's rings into the queue of events, in time order, and
// waits for nothing else. When that queue is full it drops stacks and then events, and counts them.
class DrainStage {
 public:
  // Sampling starts at once.
  DrainStage(Shared& shared, int64_t queue_bytes);

  // Works until the pipeline is stopping, and then passes on all that is left.
  void run();
  // Makes run() look at whether the pipeline is stopping. Any thread may call it.
  void wake() const { capture_.wake(); }

 private:
  void add_probe_events();
  void pass_on(DrainedEvents drained);
  Nanos choose_sleep();

  Shared& shared_;
  const int64_t queue_bytes_;
  int64_t room_;
  Capture capture_;
};

}  // namespace phaseprof
