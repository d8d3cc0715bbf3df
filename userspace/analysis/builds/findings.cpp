#include "analysis/builds/findings.h"

#include <algorithm>
#include <map>

namespace phaseprof {
namespace {

// A build tool's waits on pipes and the like are for its own jobserver or threads.
constexpr std::array kOutsideWaits = {WaitReason::kNetwork, WaitReason::kLock, WaitReason::kSleep};

double seconds_waited(const Waits& waits, WaitReason reason) {
  return std::max(to_seconds(Nanos(waits.at(raw(reason)).value_or(0))), 0.0);
}

double outside_waits_of(const BuildRows& build) {
  double seconds = 0;
  for (const DriverRow& driver : build.drivers) {
    for (const WaitReason reason : kOutsideWaits) {
      seconds += seconds_waited(driver.wait_ns, reason);
    }
  }
  return seconds;
}

}  // namespace

ToolWork find_tool_work(const BuildRows& build, double idle_seconds) {
  std::map<std::string_view, ToolWork> tools;
  for (const DriverRow& driver : build.drivers) {
    ToolWork& sum = tools.try_emplace(driver.tool, ToolWork{.tool = driver.tool}).first->second;
    sum.cpu_seconds += to_seconds(Nanos(driver.cpu_ns.value_or(0)));
    sum.chores += driver.chores;
    sum.chores_seconds += to_seconds(driver.chores_wall);
    sum.shell_calls += driver.shell_calls;
    sum.shell_calls_seconds += to_seconds(driver.shell_calls_wall);
  }
  const auto busiest = std::ranges::max_element(tools, {}, [](const auto& entry) {
    return entry.second.cpu_seconds + entry.second.chores_seconds;
  });
  ToolWork work = busiest != tools.end() ? busiest->second : ToolWork();
  work.idle_seconds = idle_seconds;
  work.before_first_step_seconds =
      build.steps.empty() ? 0 : to_seconds(build.steps.front()->start() - build.whole.start);
  return work;
}

double tool_waiting_seconds(const BuildRows& build, const ToolWork& work) {
  return std::clamp(work.idle_seconds - work.cpu_seconds - work.chores_seconds, 0.0,
                    outside_waits_of(build));
}

std::optional<Waiting> find_waiting(const BuildRows& build, double tool_seconds) {
  std::array<Waiting, kWaitReasonNames.size()> sums;
  const auto add = [&sums](WaitReason reason, const std::string& waiter, double seconds) {
    Waiting& sum = sums.at(raw(reason));
    sum.seconds += seconds;
    if (seconds > sum.waiter_seconds) {
      sum = {reason, sum.seconds, waiter, seconds};
    }
  };
  for (const StepRow* step : build.steps) {
    for (size_t at = 0; at < sums.size(); ++at) {
      if (const auto reason = static_cast<WaitReason>(at); reason != WaitReason::kDisk) {
        add(reason, step->name, seconds_waited(step->wait_ns, reason));
      }
    }
  }
  // What a build tool waits for while its steps run does not hold the build up.
  const double weight = tool_seconds > 0 ? tool_seconds / outside_waits_of(build) : 0;
  for (const DriverRow& driver : build.drivers) {
    for (const WaitReason reason : kOutsideWaits) {
      add(reason, driver.tool + " itself", weight * seconds_waited(driver.wait_ns, reason));
    }
  }
  const Waiting& most = *std::ranges::max_element(sums, {}, &Waiting::seconds);
  return most.seconds > 0 ? std::optional(most) : std::nullopt;
}

std::optional<InnerLimit> find_inner_limit(const BuildRows& build, const TaskGraph& graph,
                                           double baseline) {
  std::optional<InnerLimit> limit;
  Nanos longest{};
  int64_t count = 0;
  for (const SlotPool& pool : graph.pools) {
    if (!pool.outer || !pool.slots || pool.step_time == Nanos()) {
      continue;
    }
    int outer_slots = 0;
    for (auto outer = pool.outer; outer; outer = graph.pools[*outer].outer) {
      outer_slots = std::max(outer_slots, graph.pools[*outer].slots.value_or(INT32_MAX));
    }
    count += *pool.slots < outer_slots ? 1 : 0;
    if (*pool.slots < outer_slots && pool.step_time > longest) {
      longest = pool.step_time;
      limit = {pool.driver, *pool.slots, outer_slots};
    }
  }
  if (!limit) {
    return std::nullopt;
  }
  limit->others = count - 1;
  limit->lost_seconds =
      baseline - replay_build(build, graph, {.lifts_inner_limits = true}).wall_seconds;
  return is_worthwhile(limit->lost_seconds, build) ? limit : std::nullopt;
}

const StepRow* find_held_step(const TaskGraph& graph) {
  const StepRow* held = nullptr;
  Nanos most{};
  // For each task, when its inputs were there, and until when ordering held it or its build tool.
  std::vector<Interval> holds(graph.tasks.size());
  for (TaskIndex at = 0; at < graph.tasks.size(); ++at) {
    const BuildTask& task = graph.tasks[at];
    Interval& hold = holds[at] = {graph.tasks.front().start, graph.tasks.front().start};
    for (const TaskLink& link : task.links) {
      if (link.kind == LinkKind::kOrdering) {
        hold.end = std::max(hold.end, graph.ready(link));
      } else if (graph.tasks[link.from].role == BuildTask::Role::kStartUp) {
        hold = {std::max(hold.start, holds[link.from].start),
                std::max(hold.end, holds[link.from].end)};
      } else {
        hold.start = std::max(hold.start, graph.ready(link));
      }
    }
    if (task.step != nullptr && std::min(hold.end - hold.start, task.step->wall) > most) {
      most = std::min(hold.end - hold.start, task.step->wall);
      held = task.step;
    }
  }
  return held;
}

bool is_built_by_cmake_makefiles(const BuildRows& build) {
  int64_t balance = 0;
  for (const StepRow* step : build.steps) {
    if (step->kind == StepKind::kCompile) {
      balance +=
          step->driver == "make" && step->name.find("CMakeFiles/") != std::string::npos ? 1 : -1;
    }
  }
  return balance > 0;
}

}  // namespace phaseprof
