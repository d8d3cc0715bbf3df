#pragma once

#include <sys/wait.h>

namespace phaseprof {

inline constexpr int kStatusFailure = 1;
inline constexpr int kStatusBadUsage = 2;
// These are `record`'s, which must not be taken for its command's.
inline constexpr int kStatusOwnFailure = 125;
inline constexpr int kStatusCannotRun = 126;
inline constexpr int kStatusNotFound = 127;

// What a shell's $? makes of the status that wait() gives.
constexpr int shell_status(int wait_status) {
  constexpr int kSignalBase = 128;
  return WIFSIGNALED(wait_status) ? kSignalBase + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

}  // namespace phaseprof
