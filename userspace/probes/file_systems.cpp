#include "probes/file_systems.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>

#include "base/deadline.h"

namespace phaseprof {
namespace {

constexpr int64_t kZfs = 0x2fc12fc1;
constexpr int64_t kBcachefs = 0xca451a4e;
constexpr int64_t kJfs = 0x3153464a;

// ext2 and ext3 have ext4's number.
constexpr std::array<int64_t, 14> kLocalTypes = {EXT4_SUPER_MAGIC,
                                                 XFS_SUPER_MAGIC,
                                                 BTRFS_SUPER_MAGIC,
                                                 F2FS_SUPER_MAGIC,
                                                 TMPFS_MAGIC,
                                                 RAMFS_MAGIC,
                                                 SQUASHFS_MAGIC,
                                                 ISOFS_SUPER_MAGIC,
                                                 EROFS_SUPER_MAGIC_V1,
                                                 kZfs,
                                                 MSDOS_SUPER_MAGIC,
                                                 REISERFS_SUPER_MAGIC,
                                                 kBcachefs,
                                                 kJfs};

int64_t type_of(int descriptor) {
  struct statfs system {};
  fstatfs(descriptor, &system);
  return system.f_type;
}

}  // namespace

FileSystem file_system_of(const Fd& file) {
  const int64_t type = with_deadline(file, type_of).value_or(0);
  if (type == OVERLAYFS_SUPER_MAGIC) {
    return FileSystem::kOverlay;
  }
  return std::ranges::count(kLocalTypes, type) != 0 ? FileSystem::kLocal : FileSystem::kOther;
}

}  // namespace phaseprof
