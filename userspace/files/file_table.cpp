#include "files/file_table.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

#include <array>

#include "files/contents.h"

namespace phaseprof {
namespace {

using namespace std::chrono_literals;

// A user's idle files make way for that user's new ones, and nobody else's do.
constexpr size_t kUsualFilesPerUser = 256;
constexpr size_t kMaxFilesPerUser = 4096;
// A copy of a small program survives being overwritten, and keeps no file system busy.
constexpr uint64_t kMaxCopyBytes = uint64_t{1} << 20;
constexpr uint64_t kMaxCopiedBytes = uint64_t{32} << 20;
// Longer than the interval at which the BPF programs announce a file that stays in use.
constexpr Nanos kShortIdleTime = 1500ms;
constexpr Nanos kLongIdleTime = 60s;

Fd open_through_proc(int pid, uint64_t start, uint64_t end) {
  const std::string link = start == 0 ? "exe" : fmt::format("map_files/{:x}-{:x}", start, end);
  return open_if_regular(open_file(fmt::format("/proc/{}/{}", pid, link), O_PATH));
}

bool is_inode(const Fd& file, const Inode& inode) {
  // File systems write an int, though the request's number speaks of a long.
  long generation = 0;
  return file && is_same_inode(status_of(file).st_ino, inode.number) &&
         (inode.generation == 0 || ioctl(file.get(), FS_IOC_GETVERSION, &generation) != 0 ||
          static_cast<uint32_t>(generation) == inode.generation);
}

// Deleting or renaming a file moves its change time too, but not its modification time. That is
// enough for a file that a process is known to have, but `cp -p` could fake it for any other.
bool is_version(const Fd& file, const FileVersion& version, bool is_mapped_now) {
  const struct stat status = status_of(file);
  return is_inode(file, version.inode) && static_cast<uint64_t>(status.st_size) == version.size &&
         (to_nanos(status.st_ctim).count() == version.change_time ||
          (is_mapped_now && to_nanos(status.st_mtim).count() <= version.change_time));
}

// A JIT may keep its code in a file of its own making.
bool has_elf_magic(int file) {
  std::array<uint8_t, 4> magic{};
  read_at(file, 0, magic);
  return magic == std::array<uint8_t, 4>{0x7f, 'E', 'L', 'F'};
}

bool was_written_before(const struct stat& status, Nanos monotonic_time) {
  const Nanos written = to_nanos(status.st_nlink > 0 ? status.st_ctim : status.st_mtim);
  return written <= monotonic_time + (now(CLOCK_REALTIME) - now());
}

}  // namespace

FileTable::FileTable()
    : root_device_(status_of(roots_.own()->directory).st_dev),
      kernel_(make_file(CodeFile::Kind::kKernel, std::string(kKernelPath))),
      unknown_(make_file(CodeFile::Kind::kMissing, "[unknown]")),
      vdso_(make_file(CodeFile::Kind::kElf, "[vdso]", std::make_shared<Fd>(copy_own_vdso()))) {}

CodeFilePtr FileTable::make_file(CodeFile::Kind kind, const std::string& path,
                                 std::shared_ptr<const Fd> contents) {
  const ContentStamp stamp = contents ? stamp_of(contents->get()) : ContentStamp();
  return std::make_shared<CodeFile>(
      CodeFile{next_id(last_id_), kind, path, std::move(contents), stamp});
}

CodeFilePtr FileTable::placeholder(CodeFile::Kind kind, const std::string& key,
                                   const std::string& path) {
  CodeFilePtr& file = placeholders_[key];
  if (!file) {
    file = make_file(kind, path);
  }
  return file;
}

std::vector<FileTable::HeldPtr> FileTable::with_inode_number(uint64_t number) {
  const std::scoped_lock lock(mutex_);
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
      const std::scoped_lock lock(mutex_);
      held->last_used = now();
      return held;
    }
  }
  return nullptr;
}

// While a descriptor is held its inode cannot be reused, which is not so for a copy.
FileTable::HeldPtr FileTable::find_mapped(const MappedFile& mapped) {
  for (const HeldPtr& held : with_inode_number(mapped.inode.number)) {
    const bool same_generation =
        mapped.inode.generation == 0 || mapped.inode.generation == held->inode.generation;
    if (!held->is_copy && held->inode.device == mapped.inode.device && same_generation &&
        was_written_before(held->status, mapped.mapped_at) &&
        stamp_of(held->contents->get()) == held->stamp) {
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

FileTable::HeldPtr FileTable::hold(Fd file, const Inode& inode,
                                   const std::optional<FileVersion>& version, bool may_copy,
                                   uint32_t uid) {
  auto held = std::make_shared<Held>(Held{version, inode, status_of(file)});
  held->stamp = stamp_of(file.get());
  for (const HeldPtr& other : with_inode_number(inode.number)) {
    if (!version && !other->is_copy && other->status.st_dev == held->status.st_dev &&
        other->status.st_ino == held->status.st_ino && other->stamp == held->stamp) {
      return other;
    }
  }
  std::unique_lock lock(mutex_);
  may_copy = may_copy && held->stamp.size <=
                             std::min(kMaxCopyBytes,
                                      kMaxCopiedBytes - std::min(copied_bytes_, kMaxCopiedBytes));
  lock.unlock();
  if (Fd copy = may_copy ? copy_to_memory(file.get()) : Fd()) {
    if (stamp_of(file.get()) != held->stamp) {
      return nullptr;
    }
    file = std::move(copy);
    held->stamp = stamp_of(file.get());
    held->is_copy = true;
  }
  held->contents = std::make_shared<Fd>(std::move(file));
  held->last_used = now();
  lock.lock();
  if (!make_room_for(uid)) {
    return nullptr;
  }
  held->uid = uid;
  copied_bytes_ += held->is_copy ? held->stamp.size : 0;
  held_.push_back(held);
  return held;
}

Fd FileTable::sight(const Sighting& sighting) {
  const bool is_known = find_version(sighting.version) != nullptr;
  Fd file = open_through_proc(sighting.tid, sighting.map_start, sighting.map_end);
  roots_.find(sighting.root, sighting.tid);
  if (!file || !is_version(file, sighting.version, true)) {
    return {};
  }
  if (is_known) {
    return file;
  }
  Fd shared(fcntl(file.get(), F_DUPFD_CLOEXEC, 0));
  hold(std::move(file), sighting.version.inode, sighting.version, sighting.map_start == 0,
       sighting.uid);
  return shared;
}

// Called with the lock held. Nobody unmounts the root, so a file there harms no one unless it was
// deleted.
bool FileTable::is_harmless(const Held& held) const {
  return held.status.st_dev == root_device_ &&
         (held.is_copy ? copied_bytes_ < kMaxCopiedBytes / 2
                       : status_of(*held.contents).st_nlink > 0);
}

bool FileTable::will_stay(const Sighting& sighting) {
  const HeldPtr held = find_version(sighting.version);
  const std::scoped_lock lock(mutex_);
  return held && sighting.root == roots_.own_key() && is_harmless(*held);
}

FileTable::HeldPtr FileTable::open_mapped(const Process& process, const Mapping& mapping) {
  const MappedFile& mapped = *mapping.file;
  HeldPtr held = mapped.version ? find_version(*mapped.version) : find_mapped(mapped);
  if (held &&
      (!mapped.version || held->is_copy || stamp_of(held->contents->get()) == held->stamp)) {
    return held;
  }
  const auto is_right = [&mapped](const Fd& file, bool is_mapped_now) {
    if (mapped.version) {
      return is_version(file, *mapped.version, is_mapped_now);
    }
    return is_inode(file, mapped.inode) &&
           (is_mapped_now || was_written_before(status_of(file), mapped.mapped_at));
  };
  Fd file = open_through_proc(process.row.pid, mapped.version ? 0 : mapping.start, mapping.end);
  if (!is_right(file, true)) {
    const auto root = roots_.find(process.root, process.row.pid);
    file = open_in_root(root ? *root : *roots_.own(), mapped.path);
    if (!is_right(file, false)) {
      return nullptr;
    }
  }
  return hold(std::move(file), mapped.inode, mapped.version, false, process.uid);
}

const CodeFilePtr& FileTable::open(const Process& process, const Mapping& mapping) {
  MappedFile& mapped = *mapping.file;
  if (mapped.opened) {
    return mapped.opened;
  }
  const bool is_kernels = mapped.path == vdso_->path || mapped.path == "[uprobes]";
  // A 32-bit process has another vDSO, below 4 GiB.
  if (mapped.path == vdso_->path && mapping.start > UINT32_MAX) {
    mapped.opened = vdso_;
  } else if (const HeldPtr held =
                 mapped.inode.number != 0 ? open_mapped(process, mapping) : nullptr;
             held && has_elf_magic(held->contents->get())) {
    const std::scoped_lock lock(mutex_);
    if (!held->file) {
      held->file = std::make_shared<CodeFile>(CodeFile{next_id(last_id_), CodeFile::Kind::kElf,
                                                       mapped.path, held->contents, held->stamp});
    }
    held->last_used = now();
    mapped.opened = held->file;
  } else if ((mapped.inode.number == 0 && !is_kernels) || held ||
             mapped.path.starts_with("/memfd:") || mapped.path == "/dev/zero") {
    mapped.opened = placeholder(CodeFile::Kind::kGenerated, std::to_string(raw(process.exec.id)),
                                "[generated]");
  } else {
    mapped.opened = placeholder(CodeFile::Kind::kMissing, mapped.path, mapped.path);
  }
  return mapped.opened;
}

Viewpoint FileTable::viewpoint(const Process& process) {
  return {roots_.find(process.root, process.row.pid), process.uid, process.gid, process.own_pid};
}

// Called with the lock held. A file that a mapping or a question still refers to stays.
void FileTable::release_if(const std::function<bool(const Held&)>& is_idle) {
  held_.remove_if([&](const HeldPtr& held) {
    if (held.use_count() > 1 || held->file.use_count() > 1 || !is_idle(*held)) {
      return false;
    }
    if (held->file) {
      released_.push_back(held->file->id);
    }
    copied_bytes_ -= held->is_copy ? held->stamp.size : 0;
    return true;
  });
}

std::vector<FileId> FileTable::release_idle(Nanos time) {
  roots_.release_unused_since(time - kShortIdleTime);
  const std::scoped_lock lock(mutex_);
  release_if([&](const Held& held) {
    if (time - held.last_used < kShortIdleTime) {
      return false;
    }
    return !is_harmless(held) || time - held.last_used >= kLongIdleTime;
  });
  absl::erase_if(placeholders_, [this](const auto& entry) {
    if (entry.second.use_count() == 1) {
      released_.push_back(entry.second->id);
    }
    return entry.second.use_count() == 1;
  });
  return std::exchange(released_, {});
}

size_t FileTable::size() {
  const std::scoped_lock lock(mutex_);
  return held_.size() + placeholders_.size();
}

}  // namespace phaseprof
