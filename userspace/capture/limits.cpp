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
  }
  for (; !mount_point.empty() && group.starts_with(mount_point); group = directory_name(group)) {
    if (const auto bytes = number_in(line_after(group + "/memory.max", ""), 0)) {
      lower(limits.memory_bytes, *bytes);
    }
    const std::string line = line_after(group + "/cpu.max", "");
    const auto quota = number_in(line, 0);
    if (const auto period = number_in(line, 1); quota && period > 0) {
      lower(limits.cpus, (*quota + *period - 1) / *period);
    }
    if (group == "/") {
      break;
    }
  }
  return limits;
}

}  // namespace phaseprof
