#include "files/root_table.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

namespace phaseprof {
namespace {

constexpr size_t kMaxRoots = 256;

std::shared_ptr<const Root> open_root(std::string_view process) {
  return std::make_shared<const Root>(
      Root{open_file(fmt::format("/proc/{}/root", process), O_PATH | O_DIRECTORY),
           open_file(fmt::format("/proc/{}/ns/mnt", process), O_RDONLY)});
}

RootKey key_of(const Root& root) {
  struct statx status {};
  statx(root.directory.get(), "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &status);
  return RootKey{status.stx_mnt_id << 32 | static_cast<uint32_t>(status.stx_ino)};
}

}  // namespace

RootTable::RootTable() : own_(open_root("self")), own_key_(key_of(*own_)) {}

std::shared_ptr<const Root> RootTable::find(RootKey key, int pid) {
  if (key == own_key_) {
    return own_;
  }
  const std::scoped_lock lock(mutex_);
  if (const auto found = held_.find(key); found != held_.end()) {
    found->second.last_used = now();
    return found->second.root;
  }
  std::shared_ptr<const Root> root = open_root(std::to_string(pid));
  if (!root->directory || key_of(*root) != key) {
    return nullptr;
  }
  if (held_.size() < kMaxRoots) {
    held_[key] = {root, now()};
  }
  return root;
}

void RootTable::release_unused_since(Nanos time) {
  // The last reference to a namespace takes a while to drop, so it goes after the lock.
  std::vector<std::shared_ptr<const Root>> released;
  const std::scoped_lock lock(mutex_);
  absl::erase_if(held_, [&](const auto& entry) {
    if (entry.second.last_used < time) {
      released.push_back(entry.second.root);
    }
    return entry.second.last_used < time;
  });
}

}  // namespace phaseprof
