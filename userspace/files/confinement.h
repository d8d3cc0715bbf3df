#pragma once

#include <sys/types.h>

#include "base/account.h"

namespace phaseprof {

// The user without root for whom a recording is made. All that is read from files ends up in that
// user's hands, so every file is opened with that user's rights, and under that user's root.
struct Confinement {
  Account account;
  int pid = 0;  // The user's first process, whose root stands in for our own.
  ino_t mount_namespace = 0;

  static Confinement of_process(int pid, Account account);

  // Whether what /proc says of a process may be shown to the user. The process must be that user's,
  // be dumpable, and be in the same container.
  bool may_show(int other_pid) const;
};

}  // namespace phaseprof
