#include "files/contents.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <functional>

#include "base/account.h"
#include "base/clock.h"
#include "base/deadline.h"
#include "files/identity.h"
#include "process/address_space.h"

namespace phaseprof {
namespace {

Fd open_regular(int path_only) {
  struct stat status {};
  if (path_only < 0 || fstat(path_only, &status) != 0 || !S_ISREG(status.st_mode)) {
    return {};
  }
  return open_file(path_of(path_only), O_RDONLY | O_NONBLOCK);
}

// The kernel's own file systems, such as /proc, decide what to show by the reader's capabilities,
// which we keep while we act as a user. They report no blocks, as only these few others can.
bool is_made_by_kernel(int path_only) {
  struct statfs system {};
  if (fstatfs(path_only, &system) != 0) {
    return false;
  }
  const std::array<long, 5> others = {TMPFS_MAGIC, RAMFS_MAGIC, FUSE_SUPER_MAGIC,
                                      OVERLAYFS_SUPER_MAGIC, V9FS_MAGIC};
  return system.f_blocks == 0 && std::ranges::count(others, system.f_type) == 0;
}

// Whose rights an open is made with.
std::optional<Account> reader_of(const StallGuard* guard, const std::optional<Account>& account) {
  return guard != nullptr && guard->confinement() ? guard->confinement()->account : account;
}

// Returns an O_PATH descriptor. Closing one of those does not wait for a FUSE daemon.
Fd resolve(const Fd& root, const std::string& path, uint64_t restrictions = 0) {
  const open_how how{O_PATH | O_CLOEXEC, 0, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS | restrictions};
  return Fd(static_cast<int>(syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof(how))));
}

// The device of the longest prefix of `path` that the kernel can resolve from its cache. That is
// the first file system which a real lookup has to ask, and so the one to blame if it stalls.
uint64_t first_device_to_ask(const Root& root, std::string path) {
  for (; !path.empty(); path.resize(path.find('/') == path.npos ? 0 : path.rfind('/'))) {
    if (const Fd prefix = resolve(root.directory, path, RESOLVE_CACHED)) {
      return place_of(prefix.get()).device;
    }
  }
  return place_of(root.directory.get()).device;
}

std::optional<Fd> try_resolve(const Root& root, const std::string& path,
                              const std::optional<Account>& wanted) {
  const std::optional<Account> account = reader_of(root.guard.get(), wanted);
  const bool starts_directly = !root.guard || root.guard->is_direct(root.directory.get());
  if (starts_directly) {
    const ActingAs acting(account);
    Fd found = resolve(root.directory, path, root.guard ? RESOLVE_NO_XDEV : 0);
    if (found || errno != EXDEV || !root.guard) {
      return found;
    }
  }
  const uint64_t device = first_device_to_ask(root, path);
  if (root.guard->is_stalled({Subject::Kind::kDevice, device})) {
    return std::nullopt;
  }
  return root.guard->run({Subject::Kind::kLookups, device}, path,
                         [directory = duplicate(root.directory), path, account] {
                           const ActingAs acting(account);
                           return resolve(directory, path);
                         });
}

std::optional<Fd> try_open_regular_as(StallGuard* guard, Fd path_only, const std::string& name,
                                      const std::optional<Account>& account) {
  const auto open = [reader = reader_of(guard, account)](const Fd& place) {
    const ActingAs acting(reader);
    return reader && is_made_by_kernel(place.get()) ? Fd() : open_regular(place.get());
  };
  if (!path_only || guard == nullptr || guard->is_direct(path_only.get())) {
    return open(path_only);
  }
  const Subject device{Subject::Kind::kDevice, place_of(path_only.get()).device};
  return guard->run(
      device, name,
      [open, device, name, place = std::move(path_only), owner = guard->shared_from_this()] {
        return owner->adopt(device, name, move_to_guarded_range(open(place)));
      });
}

std::optional<Fd> try_open_as(const Root& root, const std::string& path,
                              const std::optional<Account>& account) {
  std::optional<Fd> place = try_resolve(root, path, account);
  return place ? try_open_regular_as(root.guard.get(), std::move(*place), path, account)
               : std::nullopt;
}

}  // namespace

Fd open_if_regular(const Fd& path_only) {
  return open_regular(path_only.get());
}

std::optional<Fd> try_open_regular(StallGuard& guard, Fd path_only, const std::string& name) {
  return try_open_regular_as(&guard, std::move(path_only), name, std::nullopt);
}

std::optional<Fd> try_open_mapped(StallGuard& guard, int pid, uint64_t start, uint64_t end) {
  const std::string link = start == 0
                               ? fmt::format("/proc/{}/exe", pid)
                               : fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, start, end);
  const auto follow = [link] { return open_file(link, O_PATH); };
  // Only map_files takes the process's memory lock.
  std::optional<Fd> place = start == 0 ? follow() : guard.run(process_subject(pid), link, follow);
  if (!place || !*place) {
    return place;
  }
  const std::string name = guard.is_direct(place->get()) ? "" : name_of(place->get());
  return try_open_regular(guard, std::move(*place), name);
}

std::optional<Fd> try_open_in_root(const Root& root, const std::string& path) {
  return try_open_as(root, path, std::nullopt);
}

std::optional<Fd> try_open_as_target(const LookupContext& lookup_context, const std::string& path) {
  if (!lookup_context.root) {
    return Fd();
  }
  return try_open_as(*lookup_context.root, path,
                     Account{lookup_context.uid, lookup_context.gid, {}});
}

std::string real_path_in_root(const Root& root, const std::string& path) {
  const Fd place = try_resolve(root, path, std::nullopt).value_or(Fd());
  if (!place) {
    return {};
  }
  // The kernel gives both names from our root, or from the top of another mount namespace.
  std::string name = name_of(place.get());
  const std::string top = name_of(root.directory.get());
  if (top == "/") {
    return name;
  }
  return name.starts_with(top + "/") ? name.substr(top.size()) : std::string();
}

Fd open_in_root(const Root& root, const std::string& path) {
  return try_open_in_root(root, path).value_or(Fd());
}

Fd open_as_target(const LookupContext& lookup_context, const std::string& path) {
  return try_open_as_target(lookup_context, path).value_or(Fd());
}

std::optional<std::string> try_read_proc(StallGuard& guard, int pid, const std::string& name,
                                         size_t limit) {
  const std::string path = fmt::format("/proc/{}/{}", pid, name);
  const std::optional<std::string> text = guard.run(
      process_subject(pid), path, [path, limit] { return read_file(path, limit).value_or(""); });
  // By now the process may have gained privileges, or its pid may be somebody else's.
  return !text || guard.may_show(pid) ? text : "";
}

std::optional<ContentStamp> try_stamp_of(const Fd& file) {
  const std::optional<ContentStamp> stamp = with_deadline(file, stamp_of);
  // This is what a failed fstat() leaves, as when a FUSE daemon has died.
  const bool has_failed = stamp && file.guard() && stamp->size == 0 && stamp->modify_time == 0;
  return has_failed ? std::nullopt : stamp;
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
