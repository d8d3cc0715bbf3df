#include "analysis/builds/replay.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace phaseprof {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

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

class Replayer {
 public:
  Replayer(const BuildRows& build, const TaskGraph& graph, const Scenario& scenario)
      : graph_(graph),
        scenario_(scenario),
        cores_(static_cast<double>(scenario.cores.value_or(build.cores))),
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
      if (!timers_.empty() || !computing_.empty()) {
        pass_time();
      } else if (!break_deadlock()) {
        result_.wall_seconds = now_;
        return result_;
      }
    }
  }

 private:
  // A task goes through these in turn. Its early output is complete before kLateIdle.
  enum class Part : uint8_t { kSetup, kIdle, kBusy, kLateIdle, kLateBusy, kDone };
  using Event = std::tuple<double, TaskIndex, Part>;  // When that part of the task ends.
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
    double start = now_;
    if (scenario_.scale_of(at) > 0 && task.role != BuildTask::Role::kWindDown) {
      double& free_at = tool_free_at_[graph_.starter_of(task)];
      start = free_at = std::max(free_at, now_) + to_seconds(task.setup);
    }
    timers_.emplace(start, at, Part::kSetup);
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

  // Goes on to the next event. All busy tasks advance at one speed, which `progress_` adds up.
  void pass_time() {
    const double speed = cores_ / std::max(wanted_cores_, cores_);
    const double timer = timers_.empty() ? kNever : std::get<0>(timers_.top());
    const double computed =
        computing_.empty() ? kNever : now_ + (std::get<0>(computing_.top()) - progress_) / speed;
    const bool is_timer = computing_.empty() || (!timers_.empty() && timer <= computed);
    const double next = std::max(now_, is_timer ? timer : computed);
    progress_ += (next - std::exchange(now_, next)) * speed;
    LowestFirst<Event>& events = is_timer ? timers_ : computing_;
    const auto [time, at, part] = events.top();
    events.pop();
    if (!is_timer) {
      wanted_cores_ = computing_.empty() ? 0 : wanted_cores_ - graph_.tasks[at].cost.cores;
    }
    if (part == Part::kSetup) {
      count_memory(at, 1);
    }
    continue_task(at, part);
  }

  void continue_task(TaskIndex at, Part ended) {
    const BuildTask& task = graph_.tasks[at];
    const bool is_split = at == scenario_.split;
    for (auto part = Part(raw(ended) + 1); part != Part::kDone; part = Part(raw(part) + 1)) {
      if (part == Part::kLateIdle && task.early && !is_split) {
        release(at, true);
      }
      const bool is_busy = part == Part::kBusy || part == Part::kLateBusy;
      const double share = part < Part::kLateIdle ? task.early_share() : 1 - task.early_share();
      const double seconds = (is_busy ? task.cost.busy_seconds : task.cost.idle_seconds) * share *
                             scenario_.scale_of(at) * (is_split ? 0.5 : 1);
      if (seconds > 0) {
        (is_busy ? computing_ : timers_).emplace((is_busy ? progress_ : now_) + seconds, at, part);
        wanted_cores_ += is_busy ? task.cost.cores : 0;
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
  LowestFirst<Event> timers_;     // By `now_`.
  LowestFirst<Event> computing_;  // By `progress_`.
  double now_ = 0;
  double progress_ = 0;
  double wanted_cores_ = 0;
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
