#include "pipeline/owners.h"

#include <fcntl.h>

#include <cstring>
#include <filesystem>

#include "base/text.h"
#include "capture/programs.h"
#include "capture/target.h"
#include "files/contents.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxCachedCgroups = 4096;
constexpr size_t kContainerIdDigits = 64;
constexpr size_t kShortIdDigits = 12;
constexpr size_t kMaxEnvironmentBytes = size_t{1} << 20;

// A cgroup's id is its file handle. Empty if it has gone.
std::string directory_of_cgroup(const Fd& hierarchy, uint64_t id) {
  constexpr int kKernfsHandle = 0xfe;
  alignas(file_handle) std::array<char, sizeof(file_handle) + sizeof(id)> bytes{};
  auto* handle = reinterpret_cast<file_handle*>(bytes.data());
  handle->handle_bytes = sizeof(id);
  handle->handle_type = kKernfsHandle;
  std::memcpy(&bytes[sizeof(file_handle)], &id, sizeof(id));
  const Fd directory(open_by_handle_at(hierarchy.get(), handle, O_PATH | O_CLOEXEC));
  std::error_code failure;
  return std::filesystem::read_symlink(path_of(directory.get()), failure);
}

// A pod's cgroup is named podUID, or like kubepods-burstable-podUID.slice with _ for each - of the
// UID.
std::string pod_uid_in(std::string_view path) {
  for (const std::string_view part :
       split(path.substr(std::min(path.find("kubepods"), path.size())), '/')) {
    const std::string_view stem = part.substr(0, part.find('.'));
    const std::string_view name =
        part.ends_with(".slice") ? stem.substr(stem.rfind('-') + 1) : stem;
    if (name.starts_with("pod")) {
      std::string uid(name.substr(std::strlen("pod")));
      std::ranges::replace(uid, '_', '-');
      return uid;
    }
  }
  return {};
}

}  // namespace

std::vector<std::string> OwnerRules::cgroup_labels() const {
  std::vector<std::string> names;
  for (const auto& [name, is_on] : {std::pair{"unit", unit},
                                    {"container", container},
                                    {"pod", pod},
                                    {"namespace", pod_namespace}}) {
    names.insert(names.end(), is_on ? 1 : 0, name);
  }
  return names;
}

Owner pod_of_cgroup(std::string_view path, const std::string& pod_logs) {
  const std::string uid = pod_uid_in(path);
  if (uid.empty()) {
    return {};
  }
  std::error_code failure;
  for (std::filesystem::directory_iterator at(pod_logs, failure), end; at != end;
       at.increment(failure)) {
    const std::string folder = at->path().filename();
    const std::vector<std::string_view> parts = split(folder, '_');
    if (parts.size() == 3 && parts[2] == uid) {
      return {{"namespace", printable(parts[0])}, {"pod", printable(parts[1])}};
    }
  }
  return {};
}

Owner owner_of_cgroup(std::string_view path) {
  Owner owner;
  for (const std::string_view part : split(path, '/')) {
    const std::string_view stem = part.substr(0, part.rfind('.'));
    const std::string_view id = stem.substr(stem.rfind('-') + 1);
    if (id.size() == kContainerIdDigits && id.find_first_not_of("0123456789abcdef") == id.npos) {
      owner.emplace("container", id.substr(0, kShortIdDigits));
    }
    // Drop a scope's number, as in session-7.scope, or each session would make new Prometheus
    // series.
    if (part.ends_with(".scope")) {
      owner.emplace("unit", printable(stem.substr(0, stem.find('-'))) + ".scope");
    } else if (part.ends_with(".service")) {
      owner.emplace("unit", printable(part));
    }
  }
  return owner;
}

Owners::Owners(OwnerRules rules) : rules_(std::move(rules)) {
  if (!rules_.cgroup_labels().empty()) {
    hierarchy_ = open_file(cgroup_mount_point(), O_RDONLY | O_DIRECTORY);
  }
}

const Owner& Owners::of_cgroup(uint64_t id) {
  if (by_cgroup_.size() >= kMaxCachedCgroups) {
    by_cgroup_.clear();
  }
  const auto [entry, is_new] = by_cgroup_.try_emplace(id);
  if (is_new) {
    const std::string directory = directory_of_cgroup(hierarchy_, id);
    entry->second = owner_of_cgroup(directory);
    if (rules_.pod || rules_.pod_namespace) {
      entry->second.merge(pod_of_cgroup(directory, rules_.pod_logs));
    }
    std::erase_if(entry->second, [wanted = rules_.cgroup_labels()](const auto& label) {
      return std::ranges::count(wanted, label.first) == 0;
    });
  }
  return entry->second;
}

Owner Owners::find(uint64_t cgroup_id, const std::vector<std::string>& values) {
  Owner owner = hierarchy_ ? of_cgroup(cgroup_id) : Owner();
  for (size_t at = 0; at < std::min(values.size(), rules_.labels.size()); ++at) {
    if (!values[at].empty()) {
      owner[rules_.labels[at]] = printable(values[at]);
    }
  }
  return owner;
}

std::vector<std::string> Owners::read_variables(int pid, StallGuard& guard) const {
  std::vector<std::string> values(rules_.variables.size());
  const std::string text =
      values.empty() ? "" : try_read_proc(guard, pid, "environ", kMaxEnvironmentBytes).value_or("");
  for (const std::string_view entry : split(text, '\0')) {
    for (size_t at = 0; at < values.size(); ++at) {
      if (const std::string prefix = rules_.variables[at] + "="; entry.starts_with(prefix)) {
        values[at] = entry.substr(prefix.size(), PP_VARIABLE_BYTES - 1);
      }
    }
  }
  return values;
}

}  // namespace phaseprof
