#include "files/identity.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

#include <filesystem>

#include "base/deadline.h"

namespace phaseprof {
namespace {

FileIdentity identify(int descriptor) {
  FileIdentity identity;
  // File systems write an int, although the ioctl is declared with a long.
  long generation = 0;
  if (descriptor >= 0 && fstat(descriptor, &identity.status) == 0 &&
      ioctl(descriptor, FS_IOC_GETVERSION, &generation) == 0) {
    identity.generation = static_cast<uint32_t>(generation);
  }
  return identity;
}

bool is_inode(const FileIdentity& file, const Inode& inode) {
  return S_ISREG(file.status.st_mode) && is_same_inode(file.status.st_ino, inode.number) &&
         (inode.generation == 0 || file.generation.value_or(inode.generation) == inode.generation);
}

}  // namespace

FilePlace place_of(int descriptor) {
  struct statx status {};
  constexpr int kFlags = AT_EMPTY_PATH | AT_STATX_DONT_SYNC;
  // Another user's FUSE mount refuses even root, unless no attribute at all is asked for.
  if (statx(descriptor, "", kFlags, STATX_INO | STATX_MNT_ID, &status) != 0) {
    statx(descriptor, "", kFlags, 0, &status);
  }
  return {kernel_device(status.stx_dev_major, status.stx_dev_minor), status.stx_mnt_id,
          status.stx_ino};
}

std::string name_of(int descriptor) {
  return read_link(path_of(descriptor));
}

std::string working_directory_of(int pid) {
  std::error_code failure;
  const std::filesystem::path process = "/proc/" + std::to_string(pid);
  const std::string root = std::filesystem::read_symlink(process / "root", failure);
  std::string directory = std::filesystem::read_symlink(process / "cwd", failure);
  if (root == "/") {
    return directory;
  }
  return directory.starts_with(root + "/") ? directory.substr(root.size()) : std::string();
}

std::optional<FileIdentity> try_identify(const Fd& file) {
  return with_deadline(file, identify);
}

// Deleting or renaming a file moves its change time too, but not its modification time. That is
// enough for a file that a process is known to have, but `cp -p` could fake it for any other.
bool is_version(const FileIdentity& file, const FileVersion& version, bool is_mapped_now) {
  const struct stat& status = file.status;
  return is_inode(file, version.inode) && static_cast<uint64_t>(status.st_size) == version.size &&
         (to_nanos(status.st_ctim).count() == version.change_time ||
          (is_mapped_now && to_nanos(status.st_mtim).count() <= version.change_time));
}

bool is_mapped_file(const FileIdentity& file, const MappedFile& mapped, bool is_mapped_now) {
  if (mapped.version) {
    return is_version(file, *mapped.version, is_mapped_now);
  }
  return is_inode(file, mapped.inode) &&
         (is_mapped_now || was_written_before(file.status, mapped.mapped_at));
}

bool was_written_before(const struct stat& status, Nanos monotonic_time) {
  const Nanos written = to_nanos(status.st_nlink > 0 ? status.st_ctim : status.st_mtim);
  return written <= monotonic_time + (now(CLOCK_REALTIME) - now());
}

}  // namespace phaseprof
