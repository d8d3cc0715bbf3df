#pragma once

#include <absl/container/flat_hash_map.h>

#include "model/build_rows.h"
#include "process/ended_processes.h"
#include "process/process_table.h"
#include "waits/wait_sweep.h"

namespace phaseprof {

// Says what each step and each build tool waited for.
//
// BPF reports the intervals in which all the threads of one process were blocked. They are kept
// until the process's step ends, and then combined with those of the step's other processes.
//
// A parent that reads a pipe, or waits for a signal or a futex, while it has children is taken to
// be waiting for those children. That is how make, ninja and shells wait, and it is not reported.
class WaitTracker {
 public:
  // Past these, a wait is only added to its process's sums, like a brief one.
  static constexpr size_t kMaxIntervalsOfProcess = 16'384;
  static constexpr size_t kMaxIntervals = 500'000;

  // Says whether a running process may become part of a step. Only then are its intervals kept.
  using IsInStep = std::function<bool(ProcessKey)>;

  explicit WaitTracker(IsInStep is_in_step) : is_in_step_(std::move(is_in_step)) {}

  // `parent` is 0 if it is not in the target.
  void begin_process(const Process& process, ProcessKey parent, Nanos time);
  void add(const Wait& wait);
  // The part of a wait that was not for the process's children.
  Nanos own_part(ProcessKey process, Interval wait, Blocker blocker) const;
  // Forgets what the process has waited for so far.
  void restart(ProcessKey process);
  void end_process(const Process& process, Nanos time, const BlockedTimes& brief,
                   MayJoinStep may_join_step);

  void end_step(StepRow& step);
  // Call it for a build tool before its step, if it is in one, and before the next tend().
  void end_driver(DriverRow& driver);
  // Forgets the ended processes that turned out to be in no step.
  void tend();

  size_t size() const { return running_.size() + ended_.size() + own_of_ended_.size(); }

 private:
  struct Running {
    ProcessId id{};
    ProcessKey parent{};
    ProcessWaits waits;
    BlockedTimes own{};  // What it waited for while it had no children, or on a lock or the disk.
    int children = 0;
    std::optional<Nanos> childless_since;  // Empty if it has never had a child.
  };

  static Nanos childless_part(const Running& process, Interval wait);
  void keep(ProcessKey key, Running& process, const BlockedInterval& interval);

  IsInStep is_in_step_;
  absl::flat_hash_map<ProcessKey, Running> running_;
  EndedProcesses<ProcessWaits> ended_;
  absl::flat_hash_map<ProcessId, BlockedTimes> own_of_ended_;
  size_t intervals_ = 0;
};

}  // namespace phaseprof
