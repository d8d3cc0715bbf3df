// Asks the sandbox about files that may lie on a hung file system.
//
// The sandbox reads its files directly, so it can get stuck. SandboxClient notices that and
// abandons the child, but the child may then linger until the file system answers. These functions
// keep that rare: they do not hand over a file whose server is silent, and when a child does get
// stuck they make its device count as stalled, so that no further child is sent after it.
#pragma once

#include <span>

#include "base/fd.h"
#include "sandbox/sandbox_client.h"

namespace phaseprof {

// Whether the servers of all these files answer now.
bool all_answer(std::span<const Fd* const> files);

// Reads the files on their guards' threads, which get stuck wherever the child did.
void follow_stuck_child(std::span<const Fd* const> files);

// Returns `question()`, which asks `sandbox` about `files` and returns an optional. If a file does
// not answer, it sets `has_stalled` and returns no value.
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
