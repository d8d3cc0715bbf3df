#include "capture/requirements.h"

#include <linux/capability.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <filesystem>

#include "base/account.h"
#include "base/error.h"

namespace phaseprof {

void require_privilege() {
  if (!has_capability(CAP_SYS_ADMIN) && !(has_capability(CAP_BPF) && has_capability(CAP_PERFMON))) {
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

void require_own_proc() {
  std::error_code failure;
  if (std::filesystem::read_symlink("/proc/self", failure) != std::to_string(getpid())) {
    throw Error("/proc does not show this pid namespace",
                "mount it anew, as unshare --mount-proc does");
  }
}

std::string kernel_release() {
  utsname names{};
  uname(&names);
  return names.release;
}

}  // namespace phaseprof
