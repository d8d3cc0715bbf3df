#include "capture/limits.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/fd.h"
#include "base/text.h"

namespace phaseprof {
namespace {

// The rest of the line that starts so.
std::string line_after(const std::string& path, std::string_view start) {
  const std::string text = read_file(path).value_or("");
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(start)) {
      return std::string(line.substr(start.size()));
    }
  }
  return {};
}

std::optional<uint64_t> number_in(const std::string& line, size_t word) {
  const std::vector<std::string_view> words = split(line, ' ');
  return word < words.size() ? parse_number(words[word]) : std::nullopt;
}

void lower(std::optional<int64_t>& limit, uint64_t value) {
  limit = std::min<uint64_t>(value, limit.value_or(INT64_MAX));
}

void lower_cpus(TargetLimits& limits, std::optional<uint64_t> quota,
                std::optional<uint64_t> period) {
  if (quota && period && *period > 0) {
    lower(limits.cpus, (*quota + *period - 1) / *period);
    const double cpus = static_cast<double>(*quota) / static_cast<double>(*period);
    limits.cpu_quota = limits.cpu_quota > 0 ? std::min(limits.cpu_quota, cpus) : cpus;
  }
}

// Applies the limits of a cgroup and of those above it. The two versions of cgroups name their
// files differently, so both sets of files can be tried in either.
void apply_cgroup(const std::string& mount_point, std::string group, TargetLimits& limits) {
  for (; !mount_point.empty() && group.starts_with(mount_point); group = directory_name(group)) {
    const auto number = [&group](const char* file, size_t word = 0) {
      return number_in(line_after(group + "/" + file, ""), word);
    };
    for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
      if (const auto bytes = number(file)) {
        lower(limits.memory_bytes, *bytes);
      }
    }
    lower_cpus(limits, number("cpu.max"), number("cpu.max", 1));
    lower_cpus(limits, number("cpu.cfs_quota_us"), number("cpu.cfs_period_us"));
    if (group == "/") {
      break;
    }
  }
}

bool lists_controller(std::string_view controllers, std::string_view controller) {
  return std::ranges::count(split(controllers, ','), controller) != 0;
}

// Returns a process's cgroup in the v1 hierarchy that has the controller, or nothing. The lines of
// /proc/PID/cgroup look like "4:cpu,cpuacct:/jobs/7".
std::string v1_cgroup_of(int pid, std::string_view controller) {
  const std::string text = read_file(fmt::format("/proc/{}/cgroup", pid)).value_or("");
  for (std::string_view line : split(text, '\n')) {
    line.remove_prefix(line.find(':') + 1);
    if (lists_controller(line.substr(0, line.find(':')), controller)) {
      return std::string(line.substr(line.find(':') + 1));
    }
  }
  return {};
}

void apply_v1_controller(int pid, std::string_view controller, TargetLimits& limits) {
  constexpr size_t kRoot = 3;
  constexpr size_t kMountPoint = 4;
  const std::string group = v1_cgroup_of(pid, controller);
  const std::string mounts = read_file("/proc/self/mountinfo").value_or("");
  for (const std::string_view line : split(mounts, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    if (group.empty() || line.find(" - cgroup ") == line.npos || fields.size() <= kMountPoint ||
        !lists_controller(fields.back(), controller)) {
      continue;
    }
    // A container has only its own part of the hierarchy mounted.
    const std::string_view root = fields[kRoot] == "/" ? "" : fields[kRoot];
    if (group.starts_with(root)) {
      const std::string mount_point(fields[kMountPoint]);
      apply_cgroup(mount_point, mount_point + group.substr(root.size()), limits);
    }
  }
}

}  // namespace

TargetLimits limits_of(const Target& target) {
  TargetLimits limits;
  if (const auto kibibytes = number_in(line_after("/proc/meminfo", "MemAvailable:"), 0)) {
    lower(limits.memory_bytes, *kibibytes << 10);
  }
  const std::string mount_point = cgroup_mount_point();
  std::error_code failure;
  std::string group = std::filesystem::canonical(target.cgroup_directory, failure);
  if (target.kind == Target::Kind::kTree) {
    group = mount_point + line_after(fmt::format("/proc/{}/cgroup", target.pid), "0::");
    apply_v1_controller(target.pid, "cpu", limits);
    apply_v1_controller(target.pid, "memory", limits);
  }
  apply_cgroup(mount_point, group, limits);
  return limits;
}

}  // namespace phaseprof
