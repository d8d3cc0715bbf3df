#include "capture/requirements.h"

#include <bpf/btf.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <memory>
#include <span>

#include "base/account.h"
#include "base/error.h"
#include "base/fd.h"

namespace phaseprof {

bool has_privilege() {
  return has_capability(CAP_SYS_ADMIN) || (has_capability(CAP_BPF) && has_capability(CAP_PERFMON));
}

void require_privilege() {
  if (!has_privilege()) {
    throw Error(
        "recording needs root's privileges to load BPF programs",
        geteuid() == 0 ? "grant CAP_SYS_ADMIN, as a privileged container has" : "run it with sudo");
  }
}

void require_kernel_types(const std::string& btf_path) {
  if (access(btf_path.c_str(), R_OK) != 0) {
    throw Error("the kernel offers no BTF at " + btf_path,
                "mount /sys, or boot a kernel built with CONFIG_DEBUG_INFO_BTF=y");
  }
}

bool kernel_has_member(const char* structure, std::string_view member) {
  const std::unique_ptr<btf, decltype(&btf__free)> types(btf__load_vmlinux_btf(), btf__free);
  const int id = types ? btf__find_by_name_kind(types.get(), structure, BTF_KIND_STRUCT) : -1;
  if (id < 0) {
    return false;
  }
  const btf_type* type = btf__type_by_id(types.get(), id);
  return std::ranges::any_of(std::span(btf_members(type), btf_vlen(type)),
                             [&](const btf_member& each) {
                               return btf__name_by_offset(types.get(), each.name_off) == member;
                             });
}

void require_own_proc() {
  std::error_code failure;
  if (std::filesystem::read_symlink("/proc/self", failure) != std::to_string(getpid())) {
    throw Error("/proc does not show this pid namespace",
                "mount it anew, as unshare --mount-proc does");
  }
}

// The file lists the modes, with the present one in brackets. It is missing unless securityfs is
// mounted, but in that mode the kernel also refuses /proc/kcore to a process that could
// otherwise open it.
bool is_locked_down() {
  if (const std::optional<std::string> modes = read_file("/sys/kernel/security/lockdown")) {
    return modes->find("[confidentiality]") != std::string::npos;
  }
  return !open_file("/proc/kcore", O_RDONLY) && errno == EPERM && has_capability(CAP_SYS_RAWIO);
}

std::string kernel_release() {
  utsname names{};
  uname(&names);
  return names.release;
}

}  // namespace phaseprof
