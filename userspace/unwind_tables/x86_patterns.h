// The few x86-64 instruction shapes that unwinding recognizes without a decoder.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace phaseprof {

inline constexpr size_t kLongestCallBytes = 7;
inline constexpr size_t kStubBytes = 16;
inline constexpr uint8_t kBreakpoint = 0xcc;
inline constexpr uint8_t kNop = 0x90;

struct CallSite {
  std::optional<int32_t> distance;  // For a direct call, its target minus the return address.
};

// Decodes the call instruction, if any, that ends with the last byte of `before`.
std::optional<CallSite> call_ending_at(std::span<const uint8_t> before);

// Whether `code` starts with the system call that returns from a signal handler.
bool is_signal_return(std::span<const uint8_t> code);

// If `code` starts with a PLT stub, returns the distance from the stub to the GOT slot that it
// jumps through.
std::optional<int64_t> stub_slot_distance(std::span<const uint8_t> code);

}  // namespace phaseprof
