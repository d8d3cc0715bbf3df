#include "files/file_table.h"

#include "base/deadline.h"
#include "files/contents.h"

namespace phaseprof {
namespace {

using namespace std::chrono_literals;

// Limits are per user: a user's new files evict only that user's idle files.
constexpr size_t kUsualFilesPerUser = 256;
constexpr size_t kMaxFilesPerUser = 4096;
// A copy of a small program survives being overwritten, and keeps no file system busy.
constexpr uint64_t kMaxCopyBytes = uint64_t{1} << 20;
constexpr uint64_t kMaxCopiedBytes = uint64_t{32} << 20;
// A library that was written lately is probably the build's own, and may be overwritten again.
constexpr Nanos kNewLibraryAge = 1h;
constexpr uint64_t kMaxSnapshotBytes = uint64_t{4} << 20;
constexpr uint64_t kMaxBytesOfSnapshots = uint64_t{16} << 20;
// Longer than the interval at which the BPF programs announce a file that stays in use.
constexpr Nanos kShortIdleTime = 1500ms;
constexpr Nanos kLongIdleTime = 60s;
// A file whose reads keep failing starts afresh at most this often.
constexpr Nanos kRetryInterval = 1s;

}  // namespace

FileTable::FileTable(const std::optional<Confinement>& confinement)
    : roots_(confinement),
      root_device_(status_of(roots_.own()->directory).st_dev),
      kernel_(make_file(CodeFile::Kind::kKernel, std::string(kKernelPath))),
      unknown_(make_file(CodeFile::Kind::kMissing, "[unknown]")),
      vdso_(make_file(CodeFile::Kind::kElf, "[vdso]", std::make_shared<Fd>(copy_own_vdso()))) {}

CodeFilePtr FileTable::make_file(CodeFile::Kind kind, const std::string& path,
                                 std::shared_ptr<const Fd> contents) {
  const ContentStamp stamp = contents ? stamp_of(contents->get()) : ContentStamp();
  return std::make_shared<CodeFile>(
      CodeFile{next_id(last_id_), kind, path, std::move(contents), stamp});
}

const CodeFilePtr& FileTable::placeholder(CodeFile::Kind kind, const std::string& key,
                                          const std::string& path) {
  CodeFilePtr& file = placeholders_[key];
  if (file && file->is_stale()) {
    replaced_.push_back(std::exchange(file, nullptr));
  }
  if (!file) {
    file = make_file(kind, path);
  }
  return file;
}

std::vector<FileTable::HeldPtr> FileTable::with_inode_number(uint64_t number) {
  const Lock lock(mutex_);
  std::vector<HeldPtr> found;
  for (const HeldPtr& held : held_) {
    if (is_same_inode(held->inode.number, number)) {
      found.push_back(held);
    }
  }
  return found;
}

FileTable::HeldPtr FileTable::find_version(const FileVersion& version) {
  for (const HeldPtr& held : with_inode_number(version.inode.number)) {
    if (held->version == version) {
      const Lock lock(mutex_);
      held->last_used = now();
      return held;
    }
  }
  return nullptr;
}

// An open descriptor keeps its inode number from being reused, but an in-memory copy does not.
FileTable::Found FileTable::find_mapped(const MappedFile& mapped) {
  for (const HeldPtr& held : with_inode_number(mapped.inode.number)) {
    const bool same_generation =
        mapped.inode.generation == 0 || mapped.inode.generation == held->inode.generation;
    if (held->is_copy || held->inode.device != mapped.inode.device || !same_generation ||
        !was_written_before(held->status, mapped.mapped_at)) {
      continue;
    }
    if (held->snapshot && mapped.mapped_at <= held->unchanged_until) {
      return held;
    }
    const std::optional<ContentStamp> stamp = try_stamp_of(*held->contents);
    if (!stamp) {
      return std::nullopt;
    }
    if (*stamp == held->stamp) {
      return held;
    }
  }
  return nullptr;
}

// Called with the lock held.
bool FileTable::make_room_for(uint32_t uid) {
  size_t count = std::ranges::count(held_, uid, [](const HeldPtr& held) { return held->uid; });
  if (count >= kUsualFilesPerUser) {
    held_.sort([](const HeldPtr& a, const HeldPtr& b) { return a->last_used < b->last_used; });
    release_if([&](const Held& held) {
      const bool is_surplus = held.uid == uid && count > kUsualFilesPerUser * 7 / 8;
      count -= is_surplus ? 1 : 0;
      return is_surplus;
    });
  }
  return count < kMaxFilesPerUser;
}

// Every mount namespace has its own copy of the root mount, and under systemd we are not in the
// target's. A bind mount of a part of the same file system does not count: it can be unmounted.
bool FileTable::is_on_root_mount(const Fd& file, RootKey root) const {
  const auto mount_of = [](RootKey key) { return raw(key) >> 32; };
  const auto inode_of = [](RootKey key) { return static_cast<uint32_t>(raw(key)); };
  const uint64_t mount = place_of(file.get()).mount;
  return mount == mount_of(roots_.own_key()) ||
         (mount == mount_of(root) && inode_of(root) == inode_of(roots_.own_key()));
}

// Called before any other thread can see `held`. A file on another file system than our root's is
// read with a deadline.
void FileTable::take_snapshot(Held& held) {
  const Nanos start = now();
  Lock lock(mutex_);
  const bool has_room = snapshot_bytes_ + held.stamp.size <= kMaxBytesOfSnapshots;
  lock.unlock();
  if (!has_room || held.stamp.size > kMaxSnapshotBytes ||
      now(CLOCK_REALTIME) - to_nanos(held.status.st_ctim) > kNewLibraryAge) {
    return;
  }
  Fd copy = with_deadline(*held.contents, copy_to_memory).value_or(Fd());
  if (copy && try_stamp_of(*held.contents) == held.stamp) {
    held.snapshot = std::make_shared<Fd>(std::move(copy));
    held.unchanged_until = start;
  }
}

FileTable::Found FileTable::hold(Fd file, const struct stat& status, const Origin& origin,
                                 bool may_copy) {
  const std::optional<ContentStamp> stamp = try_stamp_of(file);
  if (!stamp) {
    return std::nullopt;
  }
  auto held = std::make_shared<Held>(Held{origin.version, origin.inode, status});
  held->stamp = *stamp;
  held->is_on_root_mount = is_on_root_mount(file, origin.root);
  for (const HeldPtr& other : with_inode_number(origin.inode.number)) {
    if (!origin.version && !other->is_copy && other->status.st_dev == held->status.st_dev &&
        other->status.st_ino == held->status.st_ino && other->stamp == held->stamp) {
      return other;
    }
  }
  Lock lock(mutex_);
  may_copy = may_copy && held->stamp.size <=
                             std::min(kMaxCopyBytes,
                                      kMaxCopiedBytes - std::min(copied_bytes_, kMaxCopiedBytes));
  lock.unlock();
  if (Fd copy = may_copy ? with_deadline(file, copy_to_memory).value_or(Fd()) : Fd()) {
    if (try_stamp_of(file) != held->stamp) {
      return nullptr;
    }
    file = std::move(copy);
    held->stamp = stamp_of(file.get());
    held->is_copy = true;
  }
  held->contents = std::make_shared<Fd>(std::move(file));
  if (origin.is_sighted_library) {
    take_snapshot(*held);
  }
  held->last_used = now();
  lock.lock();
  if (!make_room_for(origin.uid)) {
    return nullptr;
  }
  held->uid = origin.uid;
  copied_bytes_ += held->is_copy ? held->stamp.size : 0;
  snapshot_bytes_ += held->snapshot ? held->stamp.size : 0;
  held_.push_back(held);
  return held;
}

Fd FileTable::sight(const Sighting& sighting) {
  const bool is_known = find_version(sighting.version) != nullptr;
  Fd file =
      try_open_mapped(guard(), sighting.tid, sighting.map_start, sighting.map_end).value_or(Fd());
  roots_.find(sighting.root, sighting.tid);
  const std::optional<FileIdentity> identity = try_identify(file);
  if (!identity || !is_version(*identity, sighting.version, true)) {
    return {};
  }
  if (Fd own = is_known ? Fd() : duplicate(file)) {
    hold(std::move(own), identity->status,
         {sighting.version.inode, sighting.version, sighting.root, sighting.uid,
          sighting.map_start != 0},
         sighting.map_start == 0);
  }
  return file;
}

Fd FileTable::open_by_path(const FileVersion& version, const std::shared_ptr<const Root>& root,
                           const std::string& path) {
  Fd file = open_in_root(root ? *root : *roots_.own(), path);
  const std::optional<FileIdentity> identity = try_identify(file);
  return identity && is_version(*identity, version, false) ? std::move(file) : Fd();
}

// Called with the lock held. Keeping a file on the root mount open does no harm, because that is
// never unmounted, unless the file was deleted and still takes up space.
bool FileTable::is_harmless(const Held& held) const {
  if (held.status.st_dev != root_device_ ||
      (held.snapshot && snapshot_bytes_ >= kMaxBytesOfSnapshots / 2)) {
    return false;
  }
  return held.is_copy ? copied_bytes_ < kMaxCopiedBytes / 2
                      : held.is_on_root_mount && status_of(*held.contents).st_nlink > 0;
}

bool FileTable::will_stay(const Sighting& sighting) {
  const HeldPtr held = find_version(sighting.version);
  const Lock lock(mutex_);
  return held && roots_.is_permanent(sighting.root) && is_harmless(*held);
}

FileTable::Found FileTable::open_mapped(const Process& process, const Mapping& mapping) {
  const MappedFile& mapped = *mapping.file;
  HeldPtr known = mapped.version ? find_version(*mapped.version) : nullptr;
  if (known && known->is_copy) {
    return known;
  }
  if (guard().is_stalled({Subject::Kind::kDevice, mapped.inode.device})) {
    return std::nullopt;
  }
  if (known) {
    const std::optional<ContentStamp> stamp = try_stamp_of(*known->contents);
    if (!stamp || *stamp == known->stamp) {
      return stamp ? Found(known) : std::nullopt;
    }
  } else if (Found found = mapped.version ? nullptr : find_mapped(mapped); !found || *found) {
    return found;
  }
  bool has_stalled = false;
  // Try /proc first, which gives the exact file. Fall back to its path if the process has gone.
  for (const bool is_mapped_now : {true, false}) {
    const auto root = is_mapped_now ? nullptr : roots_.find(process.root, process.row.pid);
    std::optional<Fd> file = is_mapped_now
                                 ? try_open_mapped(guard(), process.row.pid,
                                                   mapped.version ? 0 : mapping.start, mapping.end)
                                 : try_open_in_root(root ? *root : *roots_.own(), mapped.path);
    const std::optional<FileIdentity> identity = file ? try_identify(*file) : std::nullopt;
    if (file && identity && is_mapped_file(*identity, mapped, is_mapped_now)) {
      return hold(std::move(*file), identity->status,
                  {mapped.inode, mapped.version, process.root, process.uid}, false);
    }
    has_stalled = has_stalled || !identity;
  }
  return has_stalled ? std::nullopt : Found(nullptr);
}

// Returns no value if the file cannot be read for now, and null if it is not ELF.
std::optional<CodeFilePtr> FileTable::code_file_of(Held& held, const std::string& path) {
  const bool is_stale = held.file && held.file->is_stale();
  if (is_stale && now() - held.file_made_at < kRetryInterval) {
    return std::nullopt;
  }
  const std::shared_ptr<const Fd>& contents = held.snapshot ? held.snapshot : held.contents;
  if (!held.file || is_stale) {
    const std::optional<std::vector<uint8_t>> magic = try_read(*contents, 0, 4);
    if (!magic || *magic != std::vector<uint8_t>{0x7f, 'E', 'L', 'F'}) {
      return magic ? std::optional<CodeFilePtr>(nullptr) : std::nullopt;
    }
  }
  const Lock lock(mutex_);
  if (is_stale) {
    replaced_.push_back(std::exchange(held.file, nullptr));
  }
  if (!held.file) {
    held.file = std::make_shared<CodeFile>(
        CodeFile{next_id(last_id_), CodeFile::Kind::kElf, path, contents,
                 held.snapshot ? stamp_of(held.snapshot->get()) : held.stamp});
    held.file_made_at = now();
  }
  held.last_used = now();
  return held.file;
}

const CodeFilePtr& FileTable::open(const Process& process, const Mapping& mapping) {
  MappedFile& mapped = *mapping.file;
  if (mapped.opened && !mapped.opened->is_stale()) {
    return mapped.opened;
  }
  // A 32-bit process has another vDSO, below 4 GiB.
  if (mapped.path == vdso_->path && mapping.start > UINT32_MAX) {
    if (vdso_->is_stale()) {
      replaced_.push_back(vdso_);
      vdso_ = make_file(CodeFile::Kind::kElf, vdso_->path, vdso_->contents);
    }
    return mapped.opened = vdso_;
  }
  const Found held = mapped.inode.number != 0 ? open_mapped(process, mapping) : nullptr;
  std::optional<CodeFilePtr> file;
  if (held) {
    file = *held ? code_file_of(**held, mapped.path) : nullptr;
  }
  if (!held || !file) {
    return placeholder(CodeFile::Kind::kMissing, mapped.path, mapped.path);
  }
  const bool is_kernels = mapped.path == vdso_->path || mapped.path == "[uprobes]";
  if (*file) {
    mapped.opened = *file;
  } else if ((mapped.inode.number == 0 && !is_kernels) || *held ||
             mapped.path.starts_with("/memfd:") || mapped.path == "/dev/zero") {
    // A JIT may keep its code in a file of its own making, which is not ELF.
    mapped.opened = placeholder(CodeFile::Kind::kGenerated, std::to_string(raw(process.exec.id)),
                                "[generated]");
  } else {
    mapped.opened = placeholder(CodeFile::Kind::kMissing, mapped.path, mapped.path);
  }
  return mapped.opened;
}

LookupContext FileTable::lookup_context(const Process& process) {
  return {roots_.find(process.root, process.row.pid), process.uid, process.gid, process.own_pid};
}

// A file is kept while a mapping or a pending request refers to it.
void FileTable::release_if(const std::function<bool(const Held&)>& is_idle) {
  held_.remove_if([&](const HeldPtr& held) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (held.use_count() > 1 || held->file.use_count() > 1 || !is_idle(*held)) {
      return false;
    }
    if (held->file) {
      released_.push_back(held->file->id);
    }
    copied_bytes_ -= held->is_copy ? held->stamp.size : 0;
    snapshot_bytes_ -= held->snapshot ? held->stamp.size : 0;
    return true;
  });
}

std::vector<FileId> FileTable::release_idle(Nanos time) {
  roots_.release_unused_since(time - kShortIdleTime);
  const Lock lock(mutex_);
  release_if([&](const Held& held) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (time - held.last_used < kShortIdleTime) {
      return false;
    }
    return !is_harmless(held) || time - held.last_used >= kLongIdleTime;
  });
  std::vector<FileId> released = std::exchange(released_, {});
  const auto release_if_unused = [&released](const CodeFilePtr& file) {
    if (file.use_count() == 1) {
      released.push_back(file->id);
    }
    return file.use_count() == 1;
  };
  absl::erase_if(placeholders_, [&](const auto& entry) { return release_if_unused(entry.second); });
  std::erase_if(replaced_, release_if_unused);
  return released;
}

size_t FileTable::size() {
  const Lock lock(mutex_);
  return held_.size() + placeholders_.size();
}

}  // namespace phaseprof
