#include "analysis/builds/task_costs.h"

#include <algorithm>

#include "analysis/builds/ordering.h"

namespace phaseprof {
namespace {

double seconds_in(Measure nanoseconds) {
  return static_cast<double>(std::max<int64_t>(nanoseconds.value_or(0), 0)) / 1e9;
}

// The mean number of its threads that were running or ready to run.
double runnable_threads(const StepRow& step) {
  return (seconds_in(step.cpu_ns) + seconds_in(step.runqueue_ns)) /
         std::max(to_seconds(step.wall), 1e-9);
}

// For each task, the mean speed at which the build's own steps let each other run. It is 1 while
// there were enough cores for all, and 0.25 while eight threads shared two cores.
std::vector<double> mean_speeds(const TaskGraph& graph, double cores) {
  std::vector<std::tuple<Nanos, bool, TaskIndex>> changes;
  for (TaskIndex at = 0; at < graph.tasks.size(); ++at) {
    if (const BuildTask& task = graph.tasks[at]; task.step != nullptr && task.end > task.start) {
      changes.emplace_back(task.start, false, at);
      changes.emplace_back(task.end, true, at);
    }
  }
  std::ranges::sort(changes);
  std::vector<double> speeds(graph.tasks.size(), 1);
  double threads = 0;
  double progress = 0;
  Nanos last = graph.tasks.front().start;
  for (const auto& [time, is_end, at] : changes) {
    const StepRow& step = *graph.tasks[at].step;
    progress += to_seconds(time - std::exchange(last, time)) * cores / std::max(threads, cores);
    threads += runnable_threads(step) * (is_end ? -1 : 1);
    speeds[at] = is_end ? (progress - speeds[at]) / to_seconds(step.wall) : progress;
  }
  return speeds;
}

// rustc optimizes and generates code on as many threads as it can get slots from cargo's jobserver.
// If it found slots free in the recording, its recorded time already shows what they were worth.
void find_threaded_work(TaskGraph& graph) {
  constexpr int kLeastFreeDivisor = 10;
  int used = 0;
  Nanos last{};
  Nanos free{};  // For how long a slot has been free so far.
  std::vector<Nanos> free_before(graph.tasks.size());
  const int slots = graph.pools[graph.main_pool].slots.value_or(INT32_MAX);
  for (const SlotChange& change : slot_changes(graph)) {
    BuildTask& task = graph.tasks[change.task];
    if (task.pool != graph.main_pool) {
      continue;
    }
    free += used < slots ? change.time - last : Nanos();
    last = change.time;
    used += change.slots;
    const StepRow* step = task.step;
    if (!change.is_end) {
      free_before[change.task] = free;
    } else if (step != nullptr && step->tool == "rustc" && step->cpu_ns > 0 &&
               free - free_before[change.task] < step->wall / kLeastFreeDivisor) {
      const double back_end = seconds_in(step->cpu_by_category[category_index("optimize")]) +
                              seconds_in(step->cpu_by_category[category_index("codegen")]);
      task.cost.threaded_share = std::min(back_end / seconds_in(step->cpu_ns), 1.0);
    }
  }
}

}  // namespace

void estimate_costs(const BuildRows& build, TaskGraph& graph) {
  const auto cores = static_cast<double>(build.cores);
  const std::vector<double> speeds = mean_speeds(graph, cores);
  for (size_t at = 0; at < graph.tasks.size(); ++at) {
    BuildTask& task = graph.tasks[at];
    const double wall = to_seconds(task.end - task.start);
    if (task.step == nullptr) {
      task.cost = {.idle_seconds = wall};
      continue;
    }
    const double threads = runnable_threads(*task.step);
    const double active = wall * std::min(threads, 1.0);
    const double speed = std::clamp(speeds[at] * std::max(threads / cores, 1.0), 0.0, 1.0);
    const double busy = std::max(active * speed, active - seconds_in(task.step->runqueue_ns));
    task.cost = {wall - active, busy, busy > 0 ? seconds_in(task.step->cpu_ns) / busy : 0};
  }
  if (graph.is_run_by_cargo()) {
    find_threaded_work(graph);
  }
}

}  // namespace phaseprof
