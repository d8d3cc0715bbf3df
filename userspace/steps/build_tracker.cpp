#include "steps/build_tracker.h"

#include <fmt/format.h>

#include "base/fd.h"
#include "base/text.h"
#include "steps/running_program.h"

namespace phaseprof {
namespace {

// A little longer than a step waits for the processes that outlive its first one.
constexpr Nanos kLongestAftermath = std::chrono::milliseconds(2500);
constexpr int kMaxAncestors = 64;

bool begins_build(const ToolUse& use) {
  return use.role == ToolUse::Role::kDriver
             ? use.server.empty()
             : use.role == ToolUse::Role::kToolchain && use.stage == Stage::kConfigure;
}

std::string key_of_root(int pid) {
  return fmt::format("pid {}", pid);
}

void become_root(BuildMembership& member) {
  member.is_root = member.build != nullptr;
  if (member.is_root) {
    ++member.build->roots;
  }
}

BuildPartRow part_at(const OpenBuild& build, Nanos time) {
  BuildPartRow row = build.row;
  row.end = build.roots > 0 ? time : row.end;
  row.wall = row.end - build.start;
  if (const int64_t cpus = count_cpus(build.cpus); cpus > 0) {
    row.usable_cpus = std::min(cpus, row.usable_cpus.value_or(cpus));
  }
  return row;
}

}  // namespace

void BuildTracker::join(BuildMembership& member, std::shared_ptr<OpenBuild> build) {
  if (member.build) {
    --member.build->members;
    member.build->roots -= member.is_root ? 1 : 0;
  }
  member = {std::move(build)};
  if (member.build) {
    ++member.build->members;
  }
}

void BuildTracker::join_latest_client(BuildMembership& member, const std::string& tool,
                                      uint32_t uid) {
  const auto client = latest_clients_.find({tool, uid});
  join(member, client != latest_clients_.end() ? client->second.lock() : nullptr);
}

// Empty unless the process has the first of the labels.
std::string BuildTracker::job_key(const Process& process) const {
  const Owner& owner = process.exec.owner;
  if (options_.job_labels.empty() || !owner.contains(options_.job_labels.front())) {
    return "";
  }
  std::string key = "job";
  for (const std::string& label : options_.job_labels) {
    key += owner.contains(label) ? " " + owner.at(label) : "";
  }
  return key;
}

std::shared_ptr<OpenBuild> BuildTracker::find_or_open(const std::string& key,
                                                      const Process& process) {
  for (const auto& [id, build] : open_) {
    // A pid is soon used again, so it names a build only until that build's root has exited.
    if (build->row.key == key && (build->row.is_job() || !build->row.wait_status)) {
      return build;
    }
  }
  if (open_.size() >= kMaxOpenBuilds) {
    if (!std::exchange(has_warned_, true)) {
      rows_.warnings.push_back({fmt::format(
          "more than {} builds ran at once, so some are not listed; their work is in the windows",
          kMaxOpenBuilds)});
    }
    return nullptr;
  }
  const BuildOptions::Limits limits = options_.limits_of(process.row.pid);
  auto build = std::make_shared<OpenBuild>();
  build->row = {.id = next_id(last_build_),
                .key = key,
                .directory = printable(process.directory),
                .uid = process.uid,
                .owner = process.exec.owner,
                .end = process.exec.start,
                .was_running = process.was_adopted,
                .usable_cpus = limits.cpus,
                .usable_memory_bytes = limits.memory_bytes};
  build->start = process.exec.start;
  build->cpu_quota = limits.cpu_quota;
  return open_[build->row.id] = build;
}

bool BuildTracker::is_build_root(int pid, const std::string& tool) {
  const auto [entry, is_new] = is_root_by_pid_.try_emplace(pid);
  if (is_new) {
    entry->second = begins_build(read_running_program(*guard_, pid, tool));
  }
  return entry->second;
}

// Processes are adopted in the order of their pids, so a parent may not be known yet. The search
// stays within the process's cgroup, because an ancestor elsewhere may be outside the target.
int BuildTracker::find_outermost_root(const Process& process) {
  const auto cgroup_of = [](int pid) { return read_file(fmt::format("/proc/{}/cgroup", pid)); };
  const int own = process.row.pid;
  const std::optional<std::string> cgroup = cgroup_of(own);
  int root = 0;
  int pid = own;
  for (int depth = 0; depth < kMaxAncestors && pid > 1 && cgroup_of(pid) == cgroup; ++depth) {
    const std::optional<ProcessTimes> status = read_process_times(pid);
    if (!status) {
      break;
    }
    root = is_build_root(pid, pid == own ? process.exec.tool : status->comm) ? pid : root;
    pid = status->parent_pid;
  }
  return root;
}

void BuildTracker::adopt(BuildMembership& member, const Process& process,
                         const BuildMembership* parent) {
  const std::string job = job_key(process);
  if (parent != nullptr && parent->build && (job.empty() || job == parent->build->row.key)) {
    join(member, parent->build);
  } else if (!job.empty()) {
    join(member, find_or_open(job, process));
    become_root(member);
  } else if (const int root = guard_ != nullptr ? find_outermost_root(process) : 0; root != 0) {
    join(member, find_or_open(key_of_root(root), process));
    if (root == process.row.pid && member.build) {
      become_root(member);
      member.build->row.driver = process.exec.tool;
    }
  }
}

bool BuildTracker::begin_exec(BuildMembership& member, const Process& process, const ToolUse& use) {
  // A daemon that a job left behind still has the job's labels, but does not bring it back to life.
  std::string key = job_key(process);
  key = member.build && member.build->row.key == key ? "" : key;
  if (key.empty() && member.open() == nullptr && begins_build(use)) {
    key = key_of_root(process.row.pid);
  }
  if (!key.empty()) {
    join(member, find_or_open(key, process));
    become_root(member);
  }
  OpenBuild* build = member.open();
  if (build != nullptr && begins_build(use)) {
    build->row.driver = build->row.driver.empty() ? use.tool : build->row.driver;
    latest_clients_[{use.tool, process.uid}] = member.build;
  }
  return !key.empty() && build != nullptr;
}

// A job has failed if any of its scripts has, whatever ran afterwards to clean up.
void BuildTracker::end_process(BuildMembership& member, Nanos time,
                               std::optional<int> wait_status) {
  if (OpenBuild* build = member.open(); build != nullptr && member.is_root) {
    build->row.end = time;
    build->has_lost_root = build->has_lost_root || !wait_status;
    if (wait_status && build->row.wait_status.value_or(0) == 0) {
      build->row.wait_status = wait_status;
    }
  }
  join(member, nullptr);
}

void BuildTracker::add_memory_rows(OpenBuild& build, bool flushes) {
  if (flushes) {
    build.memory.flush();
  }
  for (const MemoryRow& row : std::exchange(build.memory_rows, {})) {
    rows_.build_memory.push_back({build.row.id, row.time, row.rss_bytes});
  }
}

void BuildTracker::add_memory_rows(bool flushes) {
  for (const auto& [id, build] : open_) {
    add_memory_rows(*build, flushes);
  }
}

void BuildTracker::tend(Nanos time, bool is_last) {
  is_root_by_pid_.clear();
  std::erase_if(open_, [&](const auto& entry) {
    OpenBuild& build = *entry.second;
    const Nanos wait = std::max(build.row.is_job() ? options_.job_gap : Nanos(),
                                build.members > 0 ? kLongestAftermath : Nanos());
    const bool has_ended = build.roots == 0 && time - build.row.end >= wait;
    if (!has_ended && !is_last) {
      return false;
    }
    BuildPartRow& row = rows_.build_parts.emplace_back(part_at(build, time));
    row.state = has_ended ? BuildState::kEnded : BuildState::kIdle;
    row.state = build.has_lost_root ? BuildState::kUnobserved : row.state;
    add_memory_rows(build, true);
    build.is_closed = true;
    build.steps = {};
    return true;
  });
  std::erase_if(latest_clients_, [](const auto& entry) { return entry.second.expired(); });
}

std::vector<BuildPartRow> BuildTracker::running(Nanos time) const {
  std::vector<BuildPartRow> rows;
  rows.reserve(open_.size());
  for (const auto& [id, build] : open_) {
    rows.push_back(part_at(*build, time));
  }
  return rows;
}

}  // namespace phaseprof
