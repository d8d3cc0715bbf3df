#include "analysis/builds/replay.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace phaseprof {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

// A thread that rustc starts in a free slot adds less than a whole thread's speed, since one thread
// prepares the work for all of them, and its pieces differ in size.
constexpr double kSpeedOfExtraThread = 0.6;
constexpr double kMostThreadedSpeed = 3;

// The pools of a graph, as a scenario changes them.
struct PoolPlan {
  std::vector<int> limits;
  std::vector<uint32_t> places;  // The pool that is used in place of each.
};

PoolPlan plan_pools(const TaskGraph& graph, const Scenario& scenario) {
  const auto recorded = [&graph](uint32_t pool) {
    return graph.pools[pool].slots.value_or(INT32_MAX);
  };
  // A makefile may run `$(MAKE) -j8` for all its work. Then that is the -j which matters.
  const std::optional<uint32_t> outer = graph.pools[graph.main_pool].outer;
  const bool is_inner_jobs = outer && recorded(graph.main_pool) > recorded(*outer);
  PoolPlan plan;
  for (uint32_t at = 0; at < graph.pools.size(); ++at) {
    const SlotPool& pool = graph.pools[at];
    const bool takes_jobs = is_inner_jobs ? at == graph.main_pool : !pool.outer;
    plan.limits.push_back(takes_jobs ? scenario.jobs.value_or(recorded(at)) : recorded(at));
    const bool is_lifted = pool.outer && scenario.lifts_inner_limits &&
                           plan.limits[at] < plan.limits[plan.places[*pool.outer]];
    plan.places.push_back(is_lifted ? plan.places[*pool.outer] : at);
  }
  return plan;
}

// cargo's jobserver limits rustc's threads too, so the build cannot use more cores than jobs.
double usable_cores(const BuildRows& build, const TaskGraph& graph, const Scenario& scenario) {
  const int64_t cores = scenario.cores.value_or(build.cores);
  return static_cast<double>(
      graph.is_run_by_cargo() && scenario.jobs ? std::min<int64_t>(cores, *scenario.jobs) : cores);
}

// A task goes through these in turn. Its early output is complete before kLateIdle.
enum class TaskPart : uint8_t { kSetup, kIdle, kBusy, kLateIdle, kLateBusy, kThreaded, kDone };

double seconds_of_part(const BuildTask& task, TaskPart part) {
  const TaskCost& cost = task.cost;
  const double early = task.early_share();
  const double threaded =
      task.early ? std::min(cost.threaded_share, 1 - early) : cost.threaded_share;
  switch (part) {
    case TaskPart::kIdle:
      return cost.idle_seconds * early;
    case TaskPart::kBusy:
      return cost.busy_seconds * std::min(early, 1 - threaded);
    case TaskPart::kLateIdle:
      return cost.idle_seconds * (1 - early);
    case TaskPart::kLateBusy:
      return cost.busy_seconds * std::max(1 - early - threaded, 0.0);
    default:
      return cost.busy_seconds * threaded;
  }
}

// A busy task that used less than a core was waiting for one that other work on the machine had.
// The rest of that core is not free for another task.
double wanted_cores_of(const BuildTask& task) {
  return std::max(task.cost.cores, 1.0);
}

// When a part of a task ends.
using PartEnd = std::tuple<double, TaskIndex, TaskPart>;

// Tasks that all advance at one speed, which may change. `progress` adds that speed up over time,
// so a part ends when `progress` has grown by the part's length.
struct TaskGroup {
  LowestFirst<PartEnd> ends;
  double progress = 0;
  double speed = 1;
  double wanted_cores = 0;  // At the speed 1.

  double seconds_to_next_end() const {
    return ends.empty() ? kNever : std::max((std::get<0>(ends.top()) - progress) / speed, 0.0);
  }
};

class Replayer {
 public:
  Replayer(const BuildRows& build, const TaskGraph& graph, const Scenario& scenario)
      : graph_(graph),
        scenario_(scenario),
        cores_(usable_cores(build, graph, scenario)),
        plan_(plan_pools(graph, scenario)),
        queues_(graph.pools.size()),
        used_(graph.pools.size()),
        tool_free_at_(graph.runs.size()) {
    index_followers();
  }

  ReplayResult run() {
    for (TaskIndex at = 0; at < graph_.tasks.size(); ++at) {
      if (unmet_[at] == 0) {
        make_ready(at);
      }
    }
    while (true) {
      while (!changed_pools_.empty()) {
        const uint32_t pool = changed_pools_.back();
        changed_pools_.pop_back();
        while (!queues_[pool].empty() && used_[pool] < plan_.limits[pool]) {
          start_next(pool);
        }
      }
      if (!idle_.ends.empty() || !busy_.ends.empty() || !threaded_.ends.empty()) {
        pass_time();
      } else if (!break_deadlock()) {
        result_.wall_seconds = now();
        return result_;
      }
    }
  }

 private:
  struct Follower {
    TaskIndex task = 0;
    bool is_early = false;
  };

  void index_followers() {
    const auto for_each_link = [this](const auto& visit) {
      for (TaskIndex at = 0; at < graph_.tasks.size(); ++at) {
        for (const TaskLink& link : graph_.tasks[at].links) {
          if (link.kind != LinkKind::kOrdering || !scenario_.drops_ordering) {
            visit(link, at);
          }
        }
      }
    };
    unmet_.resize(graph_.tasks.size());
    first_follower_.resize(graph_.tasks.size() + 1);
    for_each_link([this](const TaskLink& link, TaskIndex at) {
      ++first_follower_[link.from];
      ++unmet_[at];
    });
    std::partial_sum(first_follower_.begin(), first_follower_.end(), first_follower_.begin());
    followers_.resize(first_follower_.back());
    for_each_link([this](const TaskLink& link, TaskIndex at) {
      followers_[--first_follower_[link.from]] = {at, link.is_early};
    });
  }

  uint32_t pool_of(const BuildTask& task) const { return plan_.places[task.pool]; }

  // A build tool with an inner pool keeps one slot from its start-up to its wind-down.
  bool keeps_slot(const BuildTask& task, BuildTask::Role role) const {
    const uint32_t own = graph_.runs[task.run].pool;
    return task.role == role && graph_.borders_inner_pool(task) && plan_.places[own] == own;
  }

  // A step cannot start before the build tools that lead to it have started.
  bool is_promoted(TaskIndex at) const {
    if (!scenario_.promoted) {
      return false;
    }
    uint32_t run = graph_.tasks[*scenario_.promoted].run;
    while (run != 0 && graph_.runs[run].start_up != at) {
      run = graph_.runs[run].parent;
    }
    return run != 0 || at == scenario_.promoted;
  }

  void make_ready(TaskIndex at) {
    const BuildTask& task = graph_.tasks[at];
    if (keeps_slot(task, BuildTask::Role::kWindDown)) {
      --used_[pool_of(task)];
    }
    // A wind-down goes on in the slot that its last step left.
    const bool goes_first = task.role == BuildTask::Role::kWindDown || is_promoted(at);
    for (int half = 0; half < (at == scenario_.split ? 2 : 1); ++half) {
      queues_[pool_of(task)].emplace(!goes_first, at);
    }
    changed_pools_.push_back(pool_of(task));
  }

  void start_next(uint32_t pool) {
    const TaskIndex at = queues_[pool].top().second;
    const BuildTask& task = graph_.tasks[at];
    queues_[pool].pop();
    ++used_[pool];
    double start = now();
    if (scenario_.scale_of(at) > 0 && task.role != BuildTask::Role::kWindDown) {
      double& free_at = tool_free_at_[graph_.starter_of(task)];
      start = free_at = std::max(free_at, now()) + to_seconds(task.setup);
    }
    idle_.ends.emplace(start, at, TaskPart::kSetup);
  }

  // With fewer slots than in the recording, inner build tools may hold them all, and wait for a
  // step outside them. That step is then let through.
  bool break_deadlock() {
    const auto waiting =
        std::ranges::find_if(queues_, [](const auto& each) { return !each.empty(); });
    if (waiting != queues_.end()) {
      start_next(waiting - queues_.begin());
    }
    return waiting != queues_.end();
  }

  double now() const { return idle_.progress; }

  void set_speeds() {
    const double free_slots =
        std::min<double>(plan_.limits[graph_.main_pool], cores_) - used_[graph_.main_pool];
    const auto count = static_cast<double>(std::max<size_t>(threaded_.ends.size(), 1));
    const double gain =
        std::clamp(1 + kSpeedOfExtraThread * free_slots / count, 1.0, kMostThreadedSpeed);
    busy_.speed = cores_ / std::max(busy_.wanted_cores + gain * threaded_.wanted_cores, cores_);
    threaded_.speed = gain * busy_.speed;
  }

  // Goes on to the next end of a part.
  void pass_time() {
    set_speeds();
    const std::array groups = {&idle_, &busy_, &threaded_};
    TaskGroup& first = **std::ranges::min_element(groups, {}, [](const TaskGroup* group) {
      return std::pair(group->ends.empty(), group->seconds_to_next_end());
    });
    const double seconds = first.seconds_to_next_end();
    for (TaskGroup* group : groups) {
      group->progress += seconds * group->speed;
    }
    const auto [progress, at, part] = first.ends.top();
    first.ends.pop();
    first.wanted_cores =
        first.ends.empty() ? 0 : first.wanted_cores - wanted_cores_of(graph_.tasks[at]);
    if (part == TaskPart::kSetup) {
      count_memory(at, 1);
    }
    continue_task(at, part);
  }

  void continue_task(TaskIndex at, TaskPart ended) {
    using enum TaskPart;
    const BuildTask& task = graph_.tasks[at];
    const bool is_split = at == scenario_.split;
    for (auto part = TaskPart(raw(ended) + 1); part != kDone; part = TaskPart(raw(part) + 1)) {
      if (part == kLateIdle && task.early && !is_split) {
        release(at, true);
      }
      const double seconds =
          seconds_of_part(task, part) * scenario_.scale_of(at) * (is_split ? 0.5 : 1);
      if (seconds > 0) {
        TaskGroup& group = part == kThreaded                    ? threaded_
                           : part == kBusy || part == kLateBusy ? busy_
                                                                : idle_;
        group.ends.emplace(group.progress + seconds, at, part);
        group.wanted_cores += wanted_cores_of(task);
        return;
      }
    }
    count_memory(at, -1);
    used_[pool_of(task)] -= keeps_slot(task, BuildTask::Role::kStartUp) ? 0 : 1;
    changed_pools_.push_back(pool_of(task));
    if (is_split && !std::exchange(has_half_ended_, true)) {
      return;
    }
    if (is_split || !task.early) {
      release(at, true);
    }
    release(at, false);
  }

  void release(TaskIndex at, bool is_early) {
    for (size_t next = first_follower_[at]; next < first_follower_[at + 1]; ++next) {
      const Follower& follower = followers_[next];
      if (follower.is_early == is_early && --unmet_[follower.task] == 0) {
        make_ready(follower.task);
      }
    }
  }

  void count_memory(TaskIndex at, int sign) {
    if (const StepRow* step = graph_.tasks[at].step;
        step != nullptr && scenario_.scale_of(at) > 0) {
      rss_bytes_ += sign * step->peak_rss_bytes;
      result_.peak_rss_bytes = std::max(result_.peak_rss_bytes, rss_bytes_);
    }
  }

  const TaskGraph& graph_;
  const Scenario& scenario_;
  double cores_;
  PoolPlan plan_;
  std::vector<Follower> followers_;     // The other ends of all links, grouped by where they begin.
  std::vector<size_t> first_follower_;  // For each task, where its group begins.
  std::vector<uint32_t> unmet_;         // For each task, how many links still hold it back.
  std::vector<LowestFirst<std::pair<bool, TaskIndex>>> queues_;  // The ready tasks of each pool.
  std::vector<int> used_;
  std::vector<uint32_t> changed_pools_;
  std::vector<double> tool_free_at_;
  TaskGroup idle_;  // These need no core, so their speed is always 1.
  TaskGroup busy_;
  TaskGroup threaded_;
  int64_t rss_bytes_ = 0;
  bool has_half_ended_ = false;
  ReplayResult result_;
};

}  // namespace

ReplayResult replay_build(const BuildRows& build, const TaskGraph& graph,
                          const Scenario& scenario) {
  ReplayResult result = Replayer(build, graph, scenario).run();
  result.peak_rss_bytes += build.rss_outside_steps_bytes;
  for (TaskIndex at = 0; at < graph.tasks.size(); ++at) {
    const BuildTask& task = graph.tasks[at];
    result.steps += task.step != nullptr && scenario.scale_of(at) > 0 ? 1 : 0;
    result.cpu_seconds += task.cost.busy_seconds * task.cost.cores * scenario.scale_of(at);
  }
  for (const DriverRow& driver : build.drivers) {
    result.cpu_seconds +=
        to_seconds(Nanos(driver.cpu_ns.value_or(0) + driver.chores_cpu_ns.value_or(0)));
  }
  return result;
}

bool is_worthwhile(double saved_seconds, const BuildRows& build) {
  constexpr double kLeastSeconds = 0.25;
  constexpr double kLeastShare = 0.05;
  return saved_seconds > std::max(kLeastSeconds, kLeastShare * to_seconds(build.wall()));
}

}  // namespace phaseprof
