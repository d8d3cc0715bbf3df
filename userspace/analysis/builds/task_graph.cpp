#include "analysis/builds/task_graph.h"

#include <algorithm>
#include <numeric>

#include "analysis/builds/dependencies.h"
#include "analysis/builds/ordering.h"
#include "analysis/builds/task_costs.h"

namespace phaseprof {
namespace {

// Build tools that are nested deeper than this are taken to be at the top.
constexpr uint32_t kMaxRunDepth = 200;

// Whether a build tool takes its slots from the same pool as the one that started it.
bool shares_pool(const DriverRow& driver, const SlotPool& outer) {
  if (driver.jobserver == Jobserver::kLost) {
    return false;
  }
  if (driver.jobserver == Jobserver::kShared || !driver.slots) {
    return true;
  }
  // A make without -j has no jobserver, but its sub-makes would share one if it had. And a wrapper
  // such as `cmake --build` only passes its -j on.
  return driver.slots == outer.driver->slots &&
         (driver.slots == 1 || driver.tool != outer.driver->tool);
}

absl::flat_hash_map<DriverId, uint32_t> add_runs(const BuildRows& build, TaskGraph& graph) {
  std::vector<const DriverRow*> drivers;
  for (const DriverRow& driver : build.drivers) {
    drivers.push_back(&driver);
  }
  // This puts parents before their children.
  std::ranges::stable_sort(
      drivers, {}, [](const DriverRow* each) { return std::pair(each->start(), each->id); });
  graph.runs.emplace_back();
  graph.pools.emplace_back();
  absl::flat_hash_map<DriverId, uint32_t> places;
  for (const DriverRow* driver : drivers) {
    const auto found = driver->parent_id ? places.find(*driver->parent_id) : places.end();
    const uint32_t parent =
        found != places.end() && graph.runs[found->second].depth < kMaxRunDepth ? found->second : 0;
    uint32_t pool = graph.runs[parent].pool;
    if (parent == 0 || !shares_pool(*driver, graph.pools[pool])) {
      const bool is_inner = parent != 0 && graph.pools[pool].driver->slots;
      graph.pools.push_back(
          {.driver = driver, .outer = is_inner ? std::optional(pool) : std::nullopt});
      pool = graph.pools.size() - 1;
    }
    places[driver->id] = graph.runs.size();
    graph.runs.push_back({driver, parent, graph.runs[parent].depth + 1, pool});
  }
  return places;
}

// Lists the tasks so that, among those that start at the same time, each follows those it needs.
class TaskLister {
 public:
  TaskLister(const BuildRows& build, TaskGraph& graph) : graph_(graph) {
    const absl::flat_hash_map<DriverId, uint32_t> runs = add_runs(build, graph);
    children_.resize(graph.runs.size());
    for (uint32_t run = 1; run < graph.runs.size(); ++run) {
      children_[graph.runs[run].parent].push_back({graph.runs[run].driver->start(), nullptr, run});
    }
    for (const StepRow* step : build.steps) {
      const auto found = step->driver_id ? runs.find(*step->driver_id) : runs.end();
      children_[found != runs.end() ? found->second : 0].push_back({step->start(), step});
    }
    graph.tasks.reserve(build.steps.size() + 2 * graph.runs.size());
  }

  // Adds the tasks of a run that lies within `limits`, and returns when it ended.
  Nanos add_run(uint32_t run, Interval limits) {
    const ToolRun& own = graph_.runs[run];
    const auto within = [&limits](Nanos time) {
      return std::clamp(time, limits.start, limits.end);
    };
    const Nanos start = own.driver != nullptr ? within(own.driver->start()) : limits.start;
    const Nanos end = own.driver != nullptr ? within(own.driver->end) : limits.end;
    std::vector<Child>& children = children_[run];
    std::ranges::stable_sort(children, {}, &Child::start);
    const uint32_t outer_pool = graph_.runs[own.parent].pool;
    Nanos last = children.empty() ? end : within(children.front().start);
    graph_.tasks.push_back(
        {BuildTask::Role::kStartUp, nullptr, run, outer_pool, std::min(start, last), last});
    for (const Child& child : children) {
      if (child.step != nullptr) {
        graph_.tasks.push_back(
            {BuildTask::Role::kStep, child.step, run, own.pool, child.start, child.step->end});
      }
      last = std::max(last, child.step != nullptr ? child.step->end : add_run(child.run, limits));
    }
    graph_.tasks.push_back(
        {BuildTask::Role::kWindDown, nullptr, run, outer_pool, last, std::max(last, end)});
    return graph_.tasks.back().end;
  }

 private:
  struct Child {
    Nanos start{};
    const StepRow* step = nullptr;
    uint32_t run = 0;  // If it is not a step.
  };

  TaskGraph& graph_;
  std::vector<std::vector<Child>> children_;
};

void count_slots(const BuildRows& build, TaskGraph& graph) {
  std::vector<std::vector<const StepRow*>> steps(graph.pools.size());
  for (const BuildTask& task : graph.tasks) {
    if (task.step != nullptr) {
      steps[task.pool].push_back(task.step);
      graph.pools[task.pool].step_time += task.step->wall;
    }
  }
  const Measure of_command = build.drivers.empty() ? build.slots : Measure();
  for (size_t at = 0; at < graph.pools.size(); ++at) {
    SlotPool& pool = graph.pools[at];
    pool.slots =
        slots_of(pool.driver != nullptr ? pool.driver->slots : of_command, moments_of(steps[at]));
  }
  // A configure script may take longer than the build, but the build's -j is the one to report.
  const size_t first =
      std::ranges::any_of(std::span(graph.pools).subspan(1),
                          [](const SlotPool& pool) { return pool.step_time > Nanos(); })
          ? 1
          : 0;
  graph.main_pool = std::ranges::max_element(graph.pools.begin() + first, graph.pools.end(), {},
                                             &SlotPool::step_time) -
                    graph.pools.begin();
}

}  // namespace

Nanos TaskGraph::ready(const BuildTask& task) const {
  Nanos time = tasks.front().start;
  for (const TaskLink& link : task.links) {
    time = std::max(time, ready(link));
  }
  return time;
}

TaskGraph make_task_graph(const BuildRows& build) {
  TaskGraph graph;
  TaskLister(build, graph).add_run(0, build.whole);
  std::ranges::stable_sort(graph.tasks, {}, &BuildTask::start);
  for (TaskIndex at = 0; at < graph.tasks.size(); ++at) {
    if (const BuildTask& task = graph.tasks[at]; task.step == nullptr) {
      ToolRun& run = graph.runs[task.run];
      (task.role == BuildTask::Role::kStartUp ? run.start_up : run.wind_down) = at;
    }
  }
  count_slots(build, graph);
  estimate_costs(build, graph);
  link_dependencies(build, graph);
  infer_ordering(build, graph);
  return graph;
}

}  // namespace phaseprof
