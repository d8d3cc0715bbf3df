// The longest path through a build's dependencies. With unlimited slots and cores, and a build tool
// that imposed no ordering and took no time, the build would take that long.
#pragma once

#include <span>
#include <vector>

#include "analysis/builds/task_graph.h"

namespace phaseprof {

struct PathStep {
  TaskIndex task = 0;
  const StepRow* step = nullptr;
  const TaskLink* link = nullptr;  // By which it follows the step before. Null for the first.
  double seconds = 0;  // What it adds to the path. That is less than its time if the next overlaps.
};

// It points into the graph.
struct CriticalPath {
  std::vector<PathStep> steps;  // First to last.
  double seconds = 0;
  // For each task, how much longer it could take without making the path longer.
  std::vector<double> slack_seconds;
  // For each task, the length of the longest path that begins with it.
  std::vector<double> remaining_seconds;

  bool is_inferred() const;
};

// `lengths` has the seconds that each task takes. A step of length 0 is left out of the path.
CriticalPath find_critical_path(const TaskGraph& graph, std::span<const double> lengths);
// With the times that the steps took in the recording.
CriticalPath find_critical_path(const TaskGraph& graph);

}  // namespace phaseprof
