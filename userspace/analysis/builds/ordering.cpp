#include "analysis/builds/ordering.h"

#include <algorithm>

#include "analysis/builds/dependencies.h"

namespace phaseprof {
namespace {

using namespace std::chrono_literals;

// A build tool takes a while to fill a slot, so a slot must stand free for this long before it
// shows that the task which started next had been held back.
constexpr Nanos kLeastFreeTime = 25ms;
// To conclude the same of all the tasks that started later still, the evidence must be stronger:
// the slot must have been free for this long, and for this share of the build's time.
constexpr Nanos kLeastFreeTimeForAll = 100ms;
constexpr int kLeastFreeDivisorForAll = 500;

// A task ended, after a slot of its pool had already been free for some time.
struct Ending {
  TaskIndex task = 0;
  Nanos free_for{};
};

struct PoolState {
  int used = 0;
  Nanos free_since{};
  std::optional<Ending> last;     // Of all.
  std::optional<Ending> barrier;  // The last that held back every task that had not started.
};

// What it means that `task` waited for `other`, although no file is known to join them.
LinkKind kind_of_wait(const BuildTask& task, const BuildTask& other, bool has_graph) {
  if (!has_graph || (task.step != nullptr && may_lack_reads(*task.step))) {
    return LinkKind::kInferred;
  }
  return other.step != nullptr && is_build_script(*other.step) ? LinkKind::kSequence
                                                               : LinkKind::kOrdering;
}

// A process may be seen to end just after its successor starts. This moves such ends forward.
std::vector<SlotChange> with_early_ends(const TaskGraph& graph) {
  std::vector<SlotChange> changes = slot_changes(graph);
  for (SlotChange& change : changes) {
    const BuildTask& task = graph.tasks[change.task];
    change.time -= change.is_end ? std::min(kStepOverlap, (task.end - task.start) / 2) : Nanos();
  }
  std::ranges::stable_sort(changes, {}, &SlotChange::time);
  return changes;
}

class OrderingFinder {
 public:
  OrderingFinder(const BuildRows& build, TaskGraph& graph)
      : graph_(graph),
        has_graph_(build.has_graph()),
        least_for_all_(std::max(kLeastFreeTimeForAll, build.wall() / kLeastFreeDivisorForAll)),
        pools_(graph.pools.size(), {.free_since = build.whole.start}),
        last_starts_(graph.runs.size(), build.whole.start) {
    for (size_t at = graph.runs.size() - 1; at > 0; --at) {
      const ToolRun& run = graph.runs[at];
      if (graph.pools[run.pool].driver == run.driver) {
        pools_[run.pool].free_since = graph.tasks[run.start_up].end;
      }
    }
  }

  void add(const SlotChange& change) {
    const BuildTask& task = graph_.tasks[change.task];
    PoolState& pool = pools_[task.pool];
    const bool is_full = pool.used >= graph_.pools[task.pool].slots.value_or(INT32_MAX);
    if (change.is_end) {
      pool.last = {change.task, is_full ? Nanos() : task.end - pool.free_since};
      pool.free_since = is_full ? task.end : pool.free_since;
    } else if (task.role != BuildTask::Role::kWindDown) {
      begin(change.task, pool, is_full);
    }
    pool.used += change.slots;
  }

 private:
  void begin(TaskIndex at, PoolState& pool, bool is_full) {
    BuildTask& task = graph_.tasks[at];
    std::optional<Ending> cause = pool.barrier;
    if (pool.last) {
      // If the build tool is slow anyway, a slot that stands free shows less.
      const Nanos slowness = 2 * (task.start - graph_.tasks[pool.last->task].end);
      if (pool.last->free_for > std::max(slowness, kLeastFreeTime)) {
        cause = pool.last;
        pool.barrier = cause->free_for > least_for_all_ ? cause : pool.barrier;
      }
    }
    Nanos ready = graph_.ready(task);
    if (cause && graph_.tasks[cause->task].end > ready + kStepOverlap) {
      const BuildTask& other = graph_.tasks[cause->task];
      add_link(graph_, at, {cause->task, kind_of_wait(task, other, has_graph_)});
      ready = other.end;
    }
    const Nanos previous = std::exchange(last_starts_[graph_.starter_of(task)], task.start);
    if (!is_full) {
      task.setup = std::max(task.start - std::max({ready, previous, pool.free_since}), Nanos());
    }
  }

  TaskGraph& graph_;
  bool has_graph_;
  Nanos least_for_all_;
  std::vector<PoolState> pools_;
  std::vector<Nanos> last_starts_;  // When each run last started a task.
};

}  // namespace

std::vector<SlotChange> slot_changes(const TaskGraph& graph) {
  std::vector<SlotChange> changes;
  changes.reserve(2 * graph.tasks.size());
  for (TaskIndex at = 0; at < graph.tasks.size(); ++at) {
    const BuildTask& task = graph.tasks[at];
    const bool holds = graph.borders_inner_pool(task);
    changes.push_back(
        {task.start, at, false, holds && task.role == BuildTask::Role::kWindDown ? 0 : 1});
    changes.push_back(
        {task.end, at, true, holds && task.role == BuildTask::Role::kStartUp ? 0 : -1});
  }
  std::ranges::stable_sort(changes, {}, &SlotChange::time);
  return changes;
}

void infer_ordering(const BuildRows& build, TaskGraph& graph) {
  OrderingFinder finder(build, graph);
  for (const SlotChange& change : with_early_ends(graph)) {
    finder.add(change);
  }
}

}  // namespace phaseprof
