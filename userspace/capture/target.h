#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/account.h"

namespace phaseprof {

struct Target {
  enum class Kind : uint8_t { kTree, kCgroup, kHost };
  static constexpr size_t kMaxIncluded = 8;

  Kind kind = Kind::kHost;
  int pid = 0;
  uint64_t cgroup_id = 0;
  std::string cgroup_directory;
  std::vector<int> included;  // For a tree: further processes to follow, with their descendants.
  // For a tree: the user without root who asked for it, and who must learn of nothing else.
  std::optional<Account> owner;
};

// A process, with its present and future descendants. A thread's id stands for its process.
Target tree_target(int pid);

// `path` is a directory of the v2 hierarchy, or a path within it as /proc/PID/cgroup shows them.
Target cgroup_target(const std::string& path);

// The directory that such a path stands for, whether or not the cgroup exists now. Throws if no v2
// hierarchy is mounted.
std::string cgroup_directory(const std::string& path);

// The id of the cgroup at that directory, if there is one. A cgroup that is removed and made again
// gets a new id.
std::optional<uint64_t> cgroup_id_at(const std::string& directory);

// Where the v2 hierarchy is mounted, or empty.
std::string cgroup_mount_point();

}  // namespace phaseprof
