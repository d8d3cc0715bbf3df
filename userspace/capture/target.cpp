#include "capture/target.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <array>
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

Target cgroup_target(const std::string& path) {
  const std::string mount_point = cgroup_mount_point();
  if (mount_point.empty()) {
    throw Error("no cgroup v2 hierarchy is mounted", "mount one, or use -p or a command");
  }
  const std::string within = mount_point + "/" + path;
  for (const std::string& candidate : {path, within}) {
    const Fd directory = open_file(candidate, O_PATH | O_DIRECTORY);
    struct statfs system {};
    struct stat status {};
    if (!path.empty() && directory && fstatfs(directory.get(), &system) == 0 &&
        system.f_type == CGROUP2_SUPER_MAGIC && fstat(directory.get(), &status) == 0) {
      return {Target::Kind::kCgroup, 0, status.st_ino, candidate};
    }
  }
  throw Error(fmt::format("there is no v2 cgroup '{}'", printable(path)),
              fmt::format("name a directory under {}", printable(mount_point)));
}

}  // namespace phaseprof
