#include "analysis/builds/wall_shares.h"

#include <algorithm>

#include "analysis/builds/ordering.h"

namespace phaseprof {
namespace {

struct RunningSteps {
  int count = 0;
  StepSeconds shares;  // Summed.

  void change(const StepSeconds& of_step, int sign) {
    count += sign;
    shares.add(of_step, sign);
    shares = count == 0 ? StepSeconds() : shares;
  }
};

}  // namespace

void StepSeconds::add(const StepSeconds& more, double times) {
  working += more.working * times;
  queued += more.queued * times;
  blocked += more.blocked * times;
  waiting += more.waiting * times;
}

StepSeconds shares_of(const StepRow& step) {
  const double queued = share_of(step, step.runqueue_ns);
  const double blocked = share_of(step, step.blocked_ns);
  double waiting = 0;
  for (size_t reason = 0; reason < step.wait_ns.size(); ++reason) {
    waiting += reason != raw(WaitReason::kDisk) ? share_of(step, step.wait_ns[reason]) : 0;
  }
  waiting = std::clamp(1 - queued - blocked - share_of(step, step.cpu_ns), 0.0, waiting);
  return {std::max(1 - queued - blocked - waiting, 0.0), queued, blocked, waiting};
}

WallSeconds divide_wall_time(const TaskGraph& graph, StepList chain) {
  const absl::flat_hash_set<const StepRow*> is_critical(chain.begin(), chain.end());
  std::vector<int> used(graph.pools.size());
  std::vector<int> steps(graph.pools.size());
  const auto steps_if_full = [&](uint32_t pool) {
    return used[pool] >= graph.pools[pool].slots.value_or(INT32_MAX) ? steps[pool] : 0;
  };
  int in_full_pools = 0;
  RunningSteps all;
  RunningSteps critical;
  WallSeconds wall;
  Nanos last = graph.tasks.front().start;
  for (const SlotChange& change : slot_changes(graph)) {
    const double seconds = to_seconds(change.time - std::exchange(last, change.time));
    if (all.count == 0) {
      wall.idle += seconds;
    } else if (in_full_pools == all.count) {
      wall.full.add(all.shares, seconds / all.count);
    } else {
      const RunningSteps& counted = critical.count > 0 ? critical : all;
      wall.free.add(counted.shares, seconds / counted.count);
    }
    const BuildTask& task = graph.tasks[change.task];
    in_full_pools -= steps_if_full(task.pool);
    used[task.pool] += change.slots;
    if (task.step != nullptr) {
      const StepSeconds shares = shares_of(*task.step);
      steps[task.pool] += change.slots;
      all.change(shares, change.slots);
      if (is_critical.contains(task.step)) {
        critical.change(shares, change.slots);
      }
    }
    in_full_pools += steps_if_full(task.pool);
  }
  return wall;
}

}  // namespace phaseprof
