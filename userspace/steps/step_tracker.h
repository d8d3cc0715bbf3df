#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <map>
#include <set>

#include "files/root_table.h"
#include "model/events.h"
#include "process/process_table.h"
#include "steps/cache_clients.h"
#include "steps/memory_series.h"
#include "steps/outside_servers.h"
#include "steps/step_collector.h"

namespace phaseprof {

// Groups processes into build steps, and sums their CPU time and memory. A row is added when a step
// or a run of a driver ends.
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
//     echo done                  a chore, which counts as make's own work
//
// A Candidate is opened when a driver forks, or when a process execs a toolchain program or, in a
// single build, an unknown one. Each process's usage is added to all the undecided candidates
// around it. When a candidate's last process exits, StepCollector judges whether it was a step.
//
// step_tracker.cpp follows the processes and their usage. step_programs.cpp acts on the programs
// that they run.
class StepTracker {
 public:
  static constexpr int kMaxDepth = 64;
  static constexpr size_t kMaxListedProcesses = 100'000;
  static constexpr size_t kMaxCommandCharacters = 4096;

  // `roots` must outlive this. Without it, nothing is read from the target's files or from /proc.
  StepTracker(const StepOptions& options, Rows& rows, RootTable* roots = nullptr)
      : options_(options),
        rows_(rows),
        roots_(roots),
        memory_(rows.memory),
        collector_(options, rows),
        builds_(options.builds, rows, roots != nullptr ? &roots->guard() : nullptr) {}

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
  BuildTracker& builds() { return builds_; }
  std::optional<BuildId> build_of(ProcessKey process) const;
  std::vector<CounterRow> totals() const;
  size_t size() const {
    return members_.size() + phase_cpu_.size() + collector_.size() + builds_.size();
  }

 private:
  // A process's place with respect to an sccache server inside the target.
  enum class CacheSide : uint8_t {
    kNone,
    kServer,  // It is the server, or a fork of it that has not yet run a program.
    kProbe,   // The server runs it for itself, and for no step.
  };

  struct Member {
    CandidatePtr candidate;  // The innermost candidate that the process is in, if any.
    std::shared_ptr<Build> build;
    BuildMembership membership;
    std::shared_ptr<DriverRun> as_driver;
    std::shared_ptr<DriverRun> driver_above;
    Nanos driver_start{};
    int64_t cpu_before_driver_ns = 0;
    int pid = 0;
    Nanos start{};
    // Its CPU affinity at its last exec. An earlier exec may be taskset, which then changes it.
    CpuMask cpus{};
    bool is_first = false;     // No known process forked it.
    bool was_running = false;  // It still runs the program that it ran before the recording.
    bool is_asked = false;     // A driver forked it, and it has not yet run a program.
    bool is_cache = false;
    bool is_under_cache = false;
    bool is_sccache_client = false;
    CacheSide cache_side = CacheSide::kNone;
    int64_t borrowed_bytes = 0;  // RSS that it shares with its parent from its fork until its exec.
    int64_t rss_bytes = 0;
    int64_t peak_bytes = 0;
    int64_t outside_bytes = 0;
    Measure cpu_ns = 0;
    Measure runqueue_ns = 0;
    CategoryCpu cpu_by_category{};
  };

  // In step_tracker.cpp.
  static bool is_within_toolchain(const Member& member);
  static bool open(Member& member, ProcessKey key, Candidate::Origin origin);
  CandidatePtr candidate_of(ProcessKey process) const;
  void resize(Member& member, Nanos time, int64_t rss_bytes);

  // In step_programs.cpp.
  void adopt(Member& member, const Process& process);
  Surroundings surroundings_of(const Member& member, const Process& process,
                               const CommandEvent& command) const;
  void note_errand(Member& member, const CommandEvent& command, const Surroundings& surroundings,
                   ToolUse& use);
  void begin_driver(Member& member, const Process& process, const ToolUse& use,
                    const Surroundings* surroundings);
  void end_driver(Member& member, Nanos time, std::optional<int> wait_status);
  void take_up(Member& member, const Process& process,
               const std::shared_ptr<const ToolUse>& started, const Surroundings& surroundings);
  void note_launcher(Member& member, const ToolUse& use, const std::string& directory);
  void become_cache_server(Member& member);
  void end_cache_client(Member& member);
  void join_cache_client(Member& member, const ToolUse& use, const std::string& directory);
  void warn_of_remote_work(const std::string& launcher);

  StepOptions options_;
  Rows& rows_;
  RootTable* roots_;
  MemorySeries memory_;
  StepCollector collector_;
  BuildTracker builds_;
  OutsideServers servers_;
  CacheClients cache_clients_;
  absl::flat_hash_map<ProcessKey, Member> members_;
  absl::flat_hash_map<ExecId, CategoryCpu> phase_cpu_;
  // The latest client of each build tool that has a server, by the tool's name.
  std::map<std::string, std::shared_ptr<DriverRun>> latest_clients_;
  std::set<std::string> warned_of_;
  DriverId last_driver_{};
  CpuMask cpus_{};
  int64_t rss_bytes_ = 0;
  int64_t outside_bytes_ = 0;
  int64_t outside_peak_bytes_ = 0;
  int64_t processes_ = 0;
  int64_t largest_process_bytes_ = 0;
  CategoryCpu cpu_by_category_{};
  std::map<std::string, int64_t> other_cpu_by_tool_;
};

}  // namespace phaseprof
