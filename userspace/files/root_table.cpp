#include "files/root_table.h"

#include <fcntl.h>
#include <fmt/format.h>

namespace phaseprof {
namespace {

constexpr size_t kMaxRoots = 256;

// Neither link waits for the process or for its file system.
Root open_root(std::string_view process, std::shared_ptr<StallGuard> guard) {
  return {open_file(fmt::format("/proc/{}/root", process), O_PATH | O_DIRECTORY),
          open_file(fmt::format("/proc/{}/ns/mnt", process), O_RDONLY), std::move(guard)};
}

RootKey key_of(const Root& root) {
  const FilePlace place = place_of(root.directory.get());
  return RootKey{place.mount << 32 | static_cast<uint32_t>(place.inode)};
}

}  // namespace

RootTable::RootTable(const std::optional<Confinement>& confinement)
    : guard_(std::make_shared<StallGuard>(confinement)),
      own_(std::make_shared<const Root>(
          open_root(confinement ? std::to_string(confinement->pid) : "self", guard_))),
      own_key_(key_of(*own_)) {
  constexpr int kInit = 1;
  const Root host = confinement ? Root() : open_root(std::to_string(kInit), guard_);
  if (host.directory && find(key_of(host), kInit)) {
    host_key_ = key_of(host);
  }
}

RootTable::~RootTable() {
  held_.clear();
  guard_->finish();
}

std::shared_ptr<const Root> RootTable::find(RootKey key, int pid) {
  if (key == own_key_) {
    return own_;
  }
  const Lock lock(mutex_);
  if (const auto found = held_.find(key); found != held_.end()) {
    found->second.last_used = now();
    return found->second.root;
  }
  Root opened = open_root(std::to_string(pid), guard_);
  if (!opened.directory || key_of(opened) != key) {
    return nullptr;
  }
  // Closing the last reference to a root or a namespace unmounts file systems, which may block.
  for (Fd* each : {&opened.directory, &opened.mount_namespace}) {
    *each = guard_->adopt({Subject::Kind::kRoot, raw(key)}, "a root directory", std::move(*each));
  }
  auto root = std::make_shared<const Root>(std::move(opened));
  if (held_.size() < kMaxRoots) {
    held_[key] = {root, now()};
  }
  return root;
}

void RootTable::release_unused_since(Nanos time) {
  const Lock lock(mutex_);
  absl::erase_if(held_, [&](const auto& entry) {
    return entry.second.last_used < time && !is_permanent(entry.first);
  });
}

}  // namespace phaseprof
