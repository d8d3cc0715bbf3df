// Simulates a recorded build under other conditions.
//
// Whenever a slot is free, the ready task that started first in the recording takes it. Its build
// tool first spends the task's `setup` time, for one task at a time. If the running steps want more
// cores than there are, all slow down alike. Waits take as long as they did in the recording.
#pragma once

#include <optional>
#include <vector>

#include "analysis/builds/task_graph.h"

namespace phaseprof {

// What to change. With nothing set, the replay takes about as long as the recording did.
struct Scenario {
  std::optional<int> jobs;
  std::optional<int64_t> cores;
  bool drops_ordering = false;
  // Build tools that have fewer slots than the one above them use its slots instead.
  bool lifts_inner_limits = false;
  // For each task, what its time is multiplied by. A step with 0 does not run. Empty means all 1.
  std::vector<double> scales;
  std::optional<TaskIndex> split;  // This step becomes two halves that can run side by side.
  std::optional<TaskIndex>
      promoted;  // This step takes the first slot that is free once it is ready.

  double scale_of(TaskIndex task) const { return scales.empty() ? 1 : scales[task]; }
};

struct ReplayResult {
  double wall_seconds = 0;
  double cpu_seconds = 0;  // Of the steps and the build tools.
  // An upper bound: it takes each step to be at its peak for as long as it runs.
  int64_t peak_rss_bytes = 0;
  int64_t steps = 0;
};

ReplayResult replay_build(const BuildRows& build, const TaskGraph& graph, const Scenario& scenario);

// Whether a saving in wall time is large enough to be told from the noise between two builds.
bool is_worthwhile(double saved_seconds, const BuildRows& build);

}  // namespace phaseprof
