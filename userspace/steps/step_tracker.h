#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <functional>
#include <set>

#include "files/root_table.h"
#include "model/events.h"
#include "process/process_table.h"
#include "steps/candidate.h"
#include "steps/memory_series.h"
#include "steps/outside_servers.h"

namespace phaseprof {

struct StepOptions {
  bool keeps_commands = true;
  // False for the service, which watches a whole host for months. Then only the work of known build
  // tools and toolchains counts as a step, and outputs are not remembered to link steps together.
  bool is_one_build = true;
  // The CPUs that the target's cgroups allow, or 0. Some drivers choose their default -j by it.
  double cpu_quota = 0;
};

// Groups processes into build steps, and sums their CPU time and memory. A row is added when a step
// ends.
//
// A step is one piece of work that a build driver asked for, with all the processes that did it.
// Nothing tells us where steps begin, so they are inferred from the process tree:
//
//   make                         a driver, and no step
//     sh -c 'gcc -c a.c'         the step "a.o" ...
//       gcc, cc1, as             ... including these
//     sh -c 'cd lib && make'     a container, and no step, because steps ran inside it
//       make
//         gcc -c b.c             the step "lib/b.o"
//     echo done                  a chore, and no step
//
// A Candidate is opened when a driver forks, or when a process execs a toolchain program or, in a
// single build, an unknown one. Each process's usage is added to all the undecided candidates
// around it. When a candidate's last process exits, it is judged to be a step or not. A finished
// step then moves outwards (deliver()), and either turns each enclosing candidate into a container
// or waits to be absorbed by it.
class StepTracker {
 public:
  static constexpr int kMaxDepth = 64;
  static constexpr size_t kMaxListedProcesses = 100'000;
  static constexpr size_t kMaxWaitingSteps = 1000;
  static constexpr size_t kMaxCommandCharacters = 4096;

  // `roots` must outlive this. Without it, nothing is read from the target's files or from /proc.
  StepTracker(StepOptions options, Rows& rows, RootTable* roots = nullptr)
      : options_(options), rows_(rows), roots_(roots), memory_(rows.memory) {}

  void begin_process(const Process& process, Nanos time, const StartEvent& start);
  // `command` is empty if it was lost.
  void begin_exec(const Process& process, Nanos time, const CommandEvent& command);
  void end_phase(const PhaseRow& phase);
  void end_exec(const Process& process, const ExecRow& exec);
  void end_process(const Process& process, Nanos time, int64_t blocked_ns);
  void observe(ProcessKey process, Nanos time, const Memory& memory);

  // A process has created a regular file or opened it for writing, renamed it, or deleted it. Paths
  // are absolute, as the process sees them.
  void note_written_file(ProcessKey process, const std::string& path);
  void note_renamed_file(ProcessKey process, const std::string& from, const std::string& to);
  void note_deleted_file(ProcessKey process, const std::string& path);
  // A process has connected to a server on this host.
  void note_connection(const Process& process, Nanos time, LocalPeer peer);

  // Returns a test of whether a step that lists this process may still be added. The test stays
  // valid after the process has ended. It is empty if there can be no such step.
  std::function<bool()> may_join_step(ProcessKey process) const;

  // Ends the steps whose first process exited a while ago, and that only a daemon keeps open.
  void tend(Nanos time);
  // Adds the last rows, after every process has ended.
  void finish(Nanos time);
  MemorySeries& memory() { return memory_; }
  std::vector<CounterRow> totals() const;
  size_t size() const { return members_.size() + phase_cpu_.size() + lingering_.size(); }

 private:
  using CandidatePtr = std::shared_ptr<Candidate>;

  struct Member {
    CandidatePtr candidate;  // The innermost candidate that the process is in, if any.
    std::shared_ptr<Build> build;
    std::optional<ToolUse> as_driver;
    int pid = 0;
    Nanos start{};
    // Its CPU affinity at its last exec. An earlier exec may be taskset, which then changes it.
    CpuMask cpus{};
    bool is_first = false;  // No known process forked it.
    bool is_cache = false;
    bool is_under_cache = false;
    int64_t borrowed_bytes = 0;  // RSS that it shares with its parent from its fork until its exec.
    int64_t rss_bytes = 0;
    int64_t peak_bytes = 0;
    int64_t outside_bytes = 0;
    Measure cpu_ns = 0;
    Measure runqueue_ns = 0;
    CategoryCpu cpu_by_category{};
  };

  static bool is_within_toolchain(const Member& member);
  CandidatePtr candidate_of(ProcessKey process) const;
  static void open(Member& member, ProcessKey key, Candidate::Origin origin);
  void take_up(Member& member, ProcessKey key, const ToolUse& use, const CommandEvent& command);
  void note_launcher(Member& member, const std::string& tool, const ToolUse& use);
  void resize(Member& member, Nanos time, int64_t rss_bytes);
  void leave(CandidatePtr candidate);
  void close(Candidate& candidate);
  void deliver(FinishedStep step, Candidate* outer);
  void make_container(Candidate& candidate);
  void emit(FinishedStep step);

  StepOptions options_;
  Rows& rows_;
  RootTable* roots_;
  MemorySeries memory_;
  OutsideServers servers_;
  absl::flat_hash_map<ProcessKey, Member> members_;
  absl::flat_hash_map<ExecId, CategoryCpu> phase_cpu_;
  absl::flat_hash_map<std::string, StepId> makers_;  // The step that made each output path.
  std::deque<CandidatePtr> lingering_;
  std::set<std::string> warned_of_;
  std::shared_ptr<Build> largest_build_;
  StepId last_step_{};
  CpuMask cpus_{};
  int64_t rss_bytes_ = 0;
  int64_t outside_bytes_ = 0;
  int64_t outside_peak_bytes_ = 0;
  int64_t processes_ = 0;
  int64_t largest_process_bytes_ = 0;
  CategoryCpu cpu_by_category_{};
};

}  // namespace phaseprof
