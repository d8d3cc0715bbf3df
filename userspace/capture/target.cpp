#include "capture/target.h"

#include <fmt/format.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <array>
#include <filesystem>
#include <memory>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"

namespace phaseprof {

Target tree_target(int pid) {
  constexpr std::string_view kField = "Tgid:\t";
  const std::string status = read_file(fmt::format("/proc/{}/status", pid)).value_or("");
  for (const std::string_view line : split(status, '\n')) {
    if (line.starts_with(kField)) {
      const auto process = parse_number(line.substr(kField.size()));
      return {Target::Kind::kTree, static_cast<int>(process.value_or(pid))};
    }
  }
  throw Error(fmt::format("there is no process {}", pid), "find its id with pgrep or ps");
}

std::string cgroup_mount_point() {
  const std::unique_ptr<FILE, decltype(&endmntent)> mounts(setmntent("/proc/self/mounts", "re"),
                                                           endmntent);
  mntent mount{};
  std::array<char, 8192> text{};
  while (mounts && getmntent_r(mounts.get(), &mount, text.data(), text.size()) != nullptr) {
    if (std::string_view(mount.mnt_type) == "cgroup2") {
      return mount.mnt_dir;
    }
  }
  return {};
}

std::string cgroup_directory(const std::string& path) {
  const std::string mount_point = cgroup_mount_point();
  if (mount_point.empty()) {
    throw Error("no cgroup v2 hierarchy is mounted", "mount one, or use -p or a command");
  }
  std::error_code failure;
  const std::string within = mount_point + "/" + path;
  const std::string direct =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, failure), failure);
  std::string existing = direct;
  while (existing.size() > 1 && !std::filesystem::exists(existing, failure)) {
    existing = directory_name(existing);
  }
  const bool is_direct = cgroup_id_at(direct) || (!cgroup_id_at(within) && cgroup_id_at(existing));
  const std::filesystem::path directory =
      std::filesystem::path(is_direct ? direct : within).lexically_normal();
  return directory.has_filename() ? directory : directory.parent_path();
}

std::optional<uint64_t> cgroup_id_at(const std::string& directory) {
  struct statfs system {};
  struct stat status {};
  if (statfs(directory.c_str(), &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC &&
      stat(directory.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) {
    return status.st_ino;
  }
  return std::nullopt;
}

Target cgroup_target(const std::string& path) {
  const std::string directory = cgroup_directory(path);
  const std::optional<uint64_t> id = cgroup_id_at(directory);
  if (path.empty() || !id) {
    throw Error(fmt::format("there is no v2 cgroup '{}'", printable(path)),
                fmt::format("name a directory under {}", printable(cgroup_mount_point())));
  }
  return {Target::Kind::kCgroup, 0, *id, directory};
}

}  // namespace phaseprof
