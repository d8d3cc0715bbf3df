// Divides a build's wall time by what its steps were doing at each moment.
#pragma once

#include "analysis/builds/task_graph.h"
#include "analysis/builds/verdict.h"

namespace phaseprof {

// Seconds of wall time, by what the running steps did.
struct StepSeconds {
  double working = 0;
  double queued = 0;   // Waiting for a core.
  double blocked = 0;  // Waiting for the disk.
  double waiting = 0;  // For anything else.

  double sum() const { return working + queued + blocked + waiting; }
  void add(const StepSeconds& more, double times);
};

struct WallSeconds {
  StepSeconds full;  // While no further step could have had a slot.
  StepSeconds free;  // While one could.
  double idle = 0;   // While no step ran.
};

// While all slots are taken, every running step counts alike. While one is free, the build is
// waiting for the step of its critical path, so only that one counts, if it is running.
WallSeconds divide_wall_time(const TaskGraph& graph, StepList chain);

// How the step spent its time, as shares that add up to 1.
StepSeconds shares_of(const StepRow& step);

}  // namespace phaseprof
