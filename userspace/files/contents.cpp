#include "files/contents.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <functional>

#include "base/account.h"
#include "base/clock.h"
#include "process/address_space.h"

namespace phaseprof {

Fd open_if_regular(const Fd& path_only) {
  struct stat status {};
  if (!path_only || fstat(path_only.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return {};
  }
  return open_file(path_of(path_only.get()), O_RDONLY | O_NONBLOCK);
}

Fd open_in_root(const Root& root, const std::string& path) {
  const open_how how{O_PATH | O_CLOEXEC, 0, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  return open_if_regular(Fd(static_cast<int>(
      syscall(SYS_openat2, root.directory.get(), path.c_str(), &how, sizeof(how)))));
}

Fd open_as_target(const Viewpoint& viewpoint, const std::string& path) {
  if (!viewpoint.root) {
    return {};
  }
  const ActingAs acting(Account{viewpoint.uid, viewpoint.gid, {}});
  return open_in_root(*viewpoint.root, path);
}

ContentStamp stamp_of(int file) {
  struct stat status {};
  fstat(file, &status);
  std::array<uint8_t, 4096> head{};
  const size_t size = read_at(file, 0, head);
  return {static_cast<uint64_t>(status.st_size), to_nanos(status.st_mtim).count(),
          std::hash<std::string_view>()({reinterpret_cast<const char*>(head.data()), size})};
}

Fd copy_to_memory(int file) {
  Fd copy(memfd_create("phaseprof-copy", MFD_CLOEXEC));
  return copy && copy_contents(file, copy.get()) ? open_file(path_of(copy.get()), O_RDONLY) : Fd();
}

Fd copy_own_vdso() {
  const uint64_t address = getauxval(AT_SYSINFO_EHDR);
  const Fd copy(memfd_create("phaseprof-vdso", MFD_CLOEXEC));
  for (const MapEvent& mapping : parse_maps(read_file("/proc/self/maps").value_or(""))) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number.
    const std::string_view bytes(reinterpret_cast<const char*>(address),
                                 mapping.end - mapping.start);
    if (mapping.start == address && write_all(copy.get(), bytes)) {
      return open_file(path_of(copy.get()), O_RDONLY);
    }
  }
  return {};
}

}  // namespace phaseprof
