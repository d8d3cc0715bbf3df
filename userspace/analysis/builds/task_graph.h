// A build as a graph of tasks, from which the critical path is found and the build is replayed.
//
// Every step is a task. Every run of a build tool adds two more: its start-up, until it starts its
// first step, and its wind-down after its last one. The recorded command as a whole counts as the
// outermost run. Take `./configure && make -j2`, where make compiles a.o and b.o and links them:
//
//   start-up > configure > make's start-up > a.o, b.o > app > make's wind-down > wind-down
//
// Only the links into `app` come from files. The others are sequences that no change to the build's
// rules would remove. If b.o had waited for a.o although a slot was free and it read nothing of
// a.o's, the two would be joined by a third kind of link: ordering that the build tool imposed.
#pragma once

#include <vector>

#include "analysis/builds/build_rows.h"

namespace phaseprof {

using TaskIndex = uint32_t;

enum class LinkKind : uint8_t {
  kFile,      // The task read a file that the other wrote.
  kSequence,  // It follows by the nature of things, as a build follows its configure script.
  kInferred,  // It waited for the other, and may have read its files without that being seen.
  kOrdering,  // It waited for the other, but read none of its files.
};

struct TaskLink {
  TaskIndex from = 0;
  LinkKind kind = LinkKind::kFile;
  bool is_early = false;          // It needs only the other's early output.
  const PathRow* file = nullptr;  // For kFile, if it is known.
};

// What a task would take if the rest of the build did not compete with it for cores.
struct TaskCost {
  double idle_seconds = 0;  // Neither running nor ready to run.
  double busy_seconds = 0;
  double cores = 0;  // That it uses on average while it is busy.
  // The share of its busy time, at its end, that more threads would shorten if slots were free.
  double threaded_share = 0;
};

struct BuildTask {
  enum class Role : uint8_t { kStep, kStartUp, kWindDown };

  Role role = Role::kStep;
  const StepRow* step = nullptr;  // Null for a start-up or a wind-down.
  uint32_t run = 0;               // The run that started the step, or that starts up or winds down.
  uint32_t pool = 0;              // Where it takes its slot from.
  Nanos start{};
  Nanos end{};
  // When its early output was complete. cargo starts a crate as soon as the metadata of the crates
  // that it uses is written, which is long before they end.
  std::optional<Nanos> early;
  Nanos setup{};  // How long its build tool took to start it, once it could have started.
  TaskCost cost;
  std::vector<TaskLink> links;  // Each is from a task with a lower index.

  // The share of its time that passes before its early output is complete.
  double early_share() const {
    return early && end > start ? to_seconds(*early - start) / to_seconds(end - start) : 1;
  }
};

// The job slots of one build tool, and of those that share its jobserver.
struct SlotPool {
  std::optional<int> slots;  // Empty if there seems to be no limit.
  const DriverRow* driver = nullptr;
  // Set for an inner pool, whose build tool holds one slot of this other pool for as long as it
  // runs. A sub-make that lost the jobserver, or that has a -j of its own, has an inner pool.
  std::optional<uint32_t> outer;
  Nanos step_time{};  // The summed wall time of its steps.
};

struct ToolRun {
  const DriverRow* driver = nullptr;  // Null for the first run, which is the command as a whole.
  uint32_t parent = 0;
  uint32_t depth = 0;
  uint32_t pool = 0;  // That its steps use.
  TaskIndex start_up = 0;
  TaskIndex wind_down = 0;
};

struct TaskGraph {
  std::vector<BuildTask> tasks;  // Sorted by start time.
  std::vector<ToolRun> runs;
  std::vector<SlotPool> pools;
  uint32_t main_pool = 0;  // The one whose steps took the most time.

  bool is_run_by_cargo() const {
    const DriverRow* driver = pools[main_pool].driver;
    return driver != nullptr && driver->tool == "cargo";
  }
  // When the link allowed its task to start, in the recording.
  Nanos ready(const TaskLink& link) const {
    const BuildTask& from = tasks[link.from];
    return link.is_early ? from.early.value_or(from.end) : from.end;
  }
  // When all of its links did.
  Nanos ready(const BuildTask& task) const;
  // The run whose build tool started the task.
  uint32_t starter_of(const BuildTask& task) const {
    return task.role == BuildTask::Role::kStartUp ? runs[task.run].parent : task.run;
  }
  // Whether the task is the start-up or the wind-down of a build tool with an inner pool.
  bool borders_inner_pool(const BuildTask& task) const {
    const uint32_t own = runs[task.run].pool;
    return own != task.pool && pools[own].outer;
  }
};

TaskGraph make_task_graph(const BuildRows& build);

}  // namespace phaseprof
