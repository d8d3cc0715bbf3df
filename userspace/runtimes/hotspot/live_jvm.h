#pragma once

#include <memory>

#include "files/stall_guard.h"
#include "runtimes/hotspot/java_walk.h"

namespace phaseprof {

// Walks the stacks of one running JVM, and reads its memory through /proc where that is needed.
//
// A read can wait for a hung file system, so a walk that must read runs on the guard's thread.
class LiveJvm {
 public:
  // `symbols` are addresses in the process. `guard` must outlive this.
  LiveJvm(int pid, std::string library, const HotSpotAddresses& symbols, StallGuard& guard);

  std::optional<JavaWalk> walk(const StackWindow& stack, const Cursor& cursor, Nanos time,
                               size_t max_entries);

  const std::string& library() const { return library_; }
  // Why no stack of this JVM can be walked, or else empty.
  const std::string& problem() const { return problem_; }

 private:
  // What a walk on the guard's thread uses. One that is overdue keeps it, and we start again.
  struct State {
    std::shared_ptr<const Fd> memory;
    std::optional<JvmCode> code;
  };

  template <typename Operation>
  auto with_memory(size_t budget, Operation operation);
  void read_layout();

  int pid_;
  std::string library_;
  HotSpotAddresses symbols_;
  StallGuard& guard_;
  std::shared_ptr<State> state_ = std::make_shared<State>();
  int attempts_ = 0;
  std::string problem_;
};

}  // namespace phaseprof
