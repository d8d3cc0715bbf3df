#include "sandboxed/confine.h"

#include <fcntl.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <memory>

#include "base/account.h"
#include "base/error.h"

namespace phaseprof {
namespace {

constexpr uid_t kNobody = 65534;
[[maybe_unused]] constexpr rlim_t kMaxHeapBytes = rlim_t{2} << 30;

void require(bool succeeded, const char* step) {
  if (!succeeded) {
    throw system_error(std::string("cannot ") + step + " in the sandbox", errno);
  }
}

void limit(int resource, rlim_t value) {
  rlimit current{};
  getrlimit(resource, &current);
  value = std::min(value, current.rlim_max);
  const rlimit wanted{value, value};
  require(setrlimit(resource, &wanted) == 0, "set a limit");
}

void filter_system_calls() {
  // Forbidden calls fail with EPERM and do not kill the process, because libdw tries to open other
  // files itself and copes with being refused.
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(
      seccomp_init(SCMP_ACT_ERRNO(EPERM)), seccomp_release);
  bool built = filter != nullptr;
  const auto allow = [&](int call, std::initializer_list<scmp_arg_cmp> conditions = {}) {
    built = built && seccomp_rule_add_array(filter.get(), SCMP_ACT_ALLOW, call, conditions.size(),
                                            conditions.begin()) == 0;
  };
  for (const int call : {SCMP_SYS(pread64), SCMP_SYS(close), SCMP_SYS(fstat), SCMP_SYS(brk),
                         SCMP_SYS(munmap), SCMP_SYS(mremap), SCMP_SYS(madvise), SCMP_SYS(futex),
                         SCMP_SYS(getrandom), SCMP_SYS(rt_sigprocmask), SCMP_SYS(rt_sigreturn),
                         SCMP_SYS(restart_syscall), SCMP_SYS(sysinfo), SCMP_SYS(exit_group)}) {
    allow(call);
  }
  allow(SCMP_SYS(recvmsg), {{0, SCMP_CMP_EQ, STDIN_FILENO}});
  allow(SCMP_SYS(sendmsg), {{0, SCMP_CMP_EQ, STDIN_FILENO}});
  allow(SCMP_SYS(mmap), {{2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0}});
  allow(SCMP_SYS(fcntl), {{1, SCMP_CMP_EQ, F_GETFD}});
  // glibc implements fstat() with this call.
  allow(SCMP_SYS(newfstatat), {{3, SCMP_CMP_EQ, AT_EMPTY_PATH}});
#ifdef PHASEPROF_SANITIZED
  // ASan asks for the signal stack at a throw, and UBSan tests memory by writing it to a pipe.
  allow(SCMP_SYS(sigaltstack));
  allow(SCMP_SYS(pipe2));
  allow(SCMP_SYS(write));
#endif
  require(built && seccomp_load(filter.get()) == 0, "load the seccomp filter");
}

}  // namespace

void confine_process() {
#ifndef PHASEPROF_SANITIZED  // A sanitizer's shadow memory alone is past any limit.
  limit(RLIMIT_DATA, kMaxHeapBytes);
#endif
  limit(RLIMIT_CORE, 0);
  limit(RLIMIT_FSIZE, 0);
  // This fails in a user namespace that maps only one id. The other restrictions still apply.
  if (geteuid() == 0) {
    become({kNobody, kNobody, {}});
  }
  require(drop_capabilities(), "drop capabilities");
  require(prctl(PR_SET_DUMPABLE, 0) == 0, "refuse debuggers");
  filter_system_calls();
}

}  // namespace phaseprof
