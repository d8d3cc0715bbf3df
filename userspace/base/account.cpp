#include "base/account.h"

#include <grp.h>
#include <linux/capability.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/error.h"

namespace phaseprof {
namespace {

using CapabilitySets = std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3>;

// glibc's setgroups() would change every thread.
bool set_thread_account(const Account& account) {
  syscall(SYS_setgroups, account.groups.size(), account.groups.data());
  setfsgid(account.gid);
  setfsuid(account.uid);
  return static_cast<uid_t>(setfsuid(-1)) == account.uid;
}

}  // namespace

ActingAs::ActingAs(const std::optional<Account>& account) {
  if (!account || geteuid() != 0 || account->uid == 0) {
    return;
  }
  Account current{static_cast<uid_t>(setfsuid(-1)), static_cast<gid_t>(setfsgid(-1)), {}};
  current.groups.resize(getgroups(0, nullptr));
  current.groups.resize(getgroups(static_cast<int>(current.groups.size()), current.groups.data()));
  if (!set_thread_account(*account)) {
    set_thread_account(current);
    throw Error("cannot act as user " + std::to_string(account->uid), "grant CAP_SETUID");
  }
  previous_ = std::move(current);
}

ActingAs::~ActingAs() {
  if (previous_) {
    const int saved = errno;
    set_thread_account(*previous_);
    errno = saved;
  }
}

bool become(const Account& account) {
  return setgroups(account.groups.size(), account.groups.data()) == 0 &&
         setresgid(account.gid, account.gid, account.gid) == 0 &&
         setresuid(account.uid, account.uid, account.uid) == 0;
}

bool drop_capabilities() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  const CapabilitySets none{};
  return syscall(SYS_capset, &header, none.data()) == 0;
}

bool has_capability(int capability) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  CapabilitySets sets{};
  return syscall(SYS_capget, &header, sets.data()) == 0 &&
         (sets.at(CAP_TO_INDEX(capability)).effective & CAP_TO_MASK(capability)) != 0;
}

}  // namespace phaseprof
