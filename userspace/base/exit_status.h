#pragma once

#include <sys/wait.h>

namespace phaseprof {

inline constexpr int kStatusFailure = 1;
inline constexpr int kStatusBadUsage = 2;
// `record` exits with its command's status, so its own failures use these codes, as env(1) does.
inline constexpr int kStatusOwnFailure = 125;
inline constexpr int kStatusCannotRun = 126;
inline constexpr int kStatusNotFound = 127;

// Converts a status from wait() to the number that a shell's $? would show.
constexpr int shell_status(int wait_status) {
  constexpr int kSignalBase = 128;
  return WIFSIGNALED(wait_status) ? kSignalBase + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

}  // namespace phaseprof
