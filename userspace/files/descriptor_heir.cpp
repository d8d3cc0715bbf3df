#include "files/descriptor_heir.h"

#include <poll.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

namespace phaseprof {
namespace {

constexpr size_t kStackBytes = size_t{64} << 10;

}  // namespace

// The child shares our memory, so that it costs none. It has no thread-local storage of its own,
// and so makes nothing but raw system calls.
int DescriptorHeir::inherit(void* self) {
  const auto& heir = *static_cast<const DescriptorHeir*>(self);
  pollfd ended{heir.own_process_.get(), POLLIN, 0};
  if (syscall(SYS_ppoll, &ended, 1, nullptr, nullptr, 0) == 1 && (ended.revents & POLLIN) != 0) {
    syscall(SYS_close_range, 0, heir.first_guarded_ - 1, 0);
  }
  return 0;
}

DescriptorHeir::DescriptorHeir()
    : own_process_(static_cast<int>(syscall(SYS_pidfd_open, getpid(), 0))), stack_(kStackBytes) {
  if (!own_process_) {
    return;
  }
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pid_ = clone(inherit, stack_.data() + stack_.size(), CLONE_VM | CLONE_FILES, this);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

DescriptorHeir::~DescriptorHeir() {
  if (pid_ > 0) {
    kill(pid_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, __WALL));
  }
}

}  // namespace phaseprof
