// Sends requests to the sandbox about files that may be on a hung file system.
//
// The sandbox process reads files with no deadline, so it can block. SandboxClient then abandons
// it, but the process may linger until the file system responds. These functions keep that rare.
// They do not pass on a file whose server is not responding. If a sandbox process does block, they
// get the file's device marked as stalled, so that the next process is not given files from it.
#pragma once

#include <span>

#include "base/fd.h"
#include "sandbox/sandbox_client.h"

namespace phaseprof {

// Returns whether the file systems of all these files respond now.
bool all_answer(std::span<const Fd* const> files);

// Reads the files on their StallGuards' threads. A read that blocks where the sandbox did makes the
// guard mark that device as stalled.
void follow_stuck_child(std::span<const Fd* const> files);

// Calls `question()`, which asks `sandbox` about `files` and returns an optional. If a file system
// does not respond, this sets `has_stalled` and returns no value.
template <typename Question>
auto ask_about(const SandboxClient& sandbox, std::span<const Fd* const> files, bool& has_stalled,
               const Question& question) -> decltype(question()) {
  if (!all_answer(files)) {
    has_stalled = true;
    return std::nullopt;
  }
  auto answer = question();
  if (sandbox.was_blocked()) {
    has_stalled = true;
    follow_stuck_child(files);
  }
  return answer;
}

}  // namespace phaseprof
