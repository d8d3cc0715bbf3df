#include "runtimes/hotspot/live_jvm.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "base/error.h"

namespace phaseprof {
namespace {

// Any user can run a program that only looks like a JVM, so each job may make only so many reads.
constexpr size_t kReadsForLayout = 20'000;
constexpr size_t kReadsForWalk = 8'000;
// A JVM that is still starting may not have made its code's heaps yet.
constexpr int kLayoutAttempts = 5;

std::string memory_path(int pid) {
  return fmt::format("/proc/{}/mem", pid);
}

}  // namespace

// The descriptor stays with the program that the process ran when it was opened. So it cannot lead
// to a later program that has privileges, or to another process that gets the pid.
LiveJvm::LiveJvm(int pid, std::string library, const HotSpotAddresses& symbols, StallGuard& guard)
    : pid_(pid), library_(std::move(library)), symbols_(symbols), guard_(guard) {
  const std::string path = memory_path(pid);
  std::optional<Fd> memory =
      guard.run(process_subject(pid), path, [path] { return open_file(path, O_RDONLY); });
  state_->memory =
      std::make_shared<const Fd>(memory && guard.may_show(pid) ? std::move(*memory) : Fd());
}

template <typename Operation>
auto LiveJvm::with_memory(size_t budget, Operation operation) {
  auto result = guard_.run(process_subject(pid_), memory_path(pid_),
                           [state = state_, budget, operation = std::move(operation)] {
                             const auto read = [&state](uint64_t address, std::span<uint8_t> into) {
                               return read_at(state->memory->get(), address, into);
                             };
                             JvmMemory memory(read, budget);
                             return operation(*state, memory);
                           });
  if (!result) {
    state_ = std::make_shared<State>(State{state_->memory, {}});
  }
  return std::move(result).value_or(std::nullopt);
}

void LiveJvm::read_layout() {
  try {
    std::optional<JvmLayout> layout =
        with_memory(kReadsForLayout, [symbols = symbols_](State& /*state*/, JvmMemory& memory) {
          return read_jvm_layout(memory, symbols);
        });
    if (layout) {
      state_->code.emplace(std::move(*layout));
    }
  } catch (const Error& error) {
    problem_ = error.what();
  }
}

std::optional<JavaWalk> LiveJvm::walk(const StackWindow& stack, const Cursor& cursor, Nanos time,
                                      size_t max_entries) {
  if (!state_->code && attempts_ < kLayoutAttempts) {
    ++attempts_;
    read_layout();
  }
  std::optional<JvmCode>& code = state_->code;
  if (!code) {
    return std::nullopt;
  }
  code->begin_walk(time, max_entries);
  // Most walks need only what is already known, and so no other thread.
  JvmMemory nothing({}, 0);
  std::optional<JavaWalk> known = walk_java_frames(*code, nothing, stack, cursor);
  if (nothing.failures() == 0) {
    return known;
  }
  return with_memory(kReadsForWalk, [stack, cursor](State& state, JvmMemory& memory) {
    return walk_java_frames(*state.code, memory, stack, cursor);
  });
}

}  // namespace phaseprof
