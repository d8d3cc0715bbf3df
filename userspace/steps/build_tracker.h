// Tells apart the builds that run on a host. Only the service needs this, because all that `record`
// sees is one build.
//
// A build begins when a process that is in none runs a build tool or a configure script. It takes
// in all that this process starts, and ends when the process exits:
//
//   sshd > bash > make > sh > make > gcc      one build, from the outer make down
//
// If job labels are configured, a build is instead all the processes that have the same values of
// them. A CI runner starts a job's scripts one after another, so such a build has several roots,
// and stays open for a while after each.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "files/stall_guard.h"
#include "process/process_table.h"
#include "steps/open_build.h"
#include "steps/tool_use.h"

namespace phaseprof {

struct BuildOptions {
  struct Limits {
    Measure cpus;
    Measure memory_bytes;
    double cpu_quota = 0;
  };

  std::vector<std::string> job_labels;
  Nanos job_gap = std::chrono::seconds(60);  // How long a job may be without a process.
  std::function<Limits(int pid)> limits_of = [](int /*pid*/) { return Limits(); };
};

// A process's place in a build.
struct BuildMembership {
  std::shared_ptr<OpenBuild> build;
  bool is_root = false;

  // Null if it is in no build, or has outlived its build.
  OpenBuild* open() const { return build && !build->is_closed ? build.get() : nullptr; }
};

class BuildTracker {
 public:
  static constexpr size_t kMaxOpenBuilds = 1024;

  // Without a guard, nothing is read from /proc.
  BuildTracker(BuildOptions options, Rows& rows, StallGuard* guard)
      : options_(std::move(options)), rows_(rows), guard_(guard) {}

  static void join(BuildMembership& member, std::shared_ptr<OpenBuild> build);
  // For a child of a build tool's server, which works for the user's latest client of that tool.
  void join_latest_client(BuildMembership& member, const std::string& tool, uint32_t uid);
  // For a process that was running before the pipeline started.
  void adopt(BuildMembership& member, const Process& process, const BuildMembership* parent);
  // Returns whether the program is a new root of a build.
  bool begin_exec(BuildMembership& member, const Process& process, const ToolUse& use);
  // `wait_status` is empty if the process's exit was not seen.
  static void end_process(BuildMembership& member, Nanos time, std::optional<int> wait_status);

  bool is_open(BuildId id) const { return open_.contains(id); }
  // Adds the last rows of the builds that have ended. With `is_last`, it closes all the others too.
  void tend(Nanos time, bool is_last);
  // Adds the memory readings so far. With `flushes`, none stays buffered.
  void add_memory_rows(bool flushes);
  std::vector<BuildPartRow> running(Nanos time) const;
  size_t size() const { return open_.size(); }

 private:
  std::string job_key(const Process& process) const;
  std::shared_ptr<OpenBuild> find_or_open(const std::string& key, const Process& process);
  bool is_build_root(int pid, const std::string& tool);
  int find_outermost_root(const Process& process);
  void add_memory_rows(OpenBuild& build, bool flushes);

  BuildOptions options_;
  Rows& rows_;
  StallGuard* guard_;
  std::map<BuildId, std::shared_ptr<OpenBuild>> open_;
  std::map<std::pair<std::string, uint32_t>, std::weak_ptr<OpenBuild>> latest_clients_;
  std::map<int, bool> is_root_by_pid_;  // A cache for adopting, which tend() empties.
  BuildId last_build_{};
  bool has_warned_ = false;
};

}  // namespace phaseprof
