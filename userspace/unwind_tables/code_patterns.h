// The few shapes of instructions that unwinding recognizes without a decoder. Each folder of arch/
// defines these functions.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "unwind_tables/unwind_rule.h"

namespace phaseprof {

inline constexpr size_t kLongestCallBytes = 7;
// Enough to recognize a PLT stub or a return from a signal handler.
inline constexpr size_t kPatternBytes = 24;

struct CallSite {
  std::optional<int32_t> distance;  // For a direct call, its target minus the return address.
};

// Decodes the call instruction, if any, that ends with the last byte of `before`.
std::optional<CallSite> call_ending_at(std::span<const uint8_t> before);

// Whether `code` starts with the system call that returns from a signal handler.
bool is_signal_return(std::span<const uint8_t> code);

// The rule for that code, where it has no tables and the machine needs none for it.
UnwindRule signal_return_rule();

struct Stub {
  uint64_t slot = 0;  // The address of the GOT slot that it jumps through.
  size_t bytes = 0;   // Up to the end of its jump.
};

// Decodes the PLT stub, if any, that `code` starts with. `address` is that of its first byte.
std::optional<Stub> stub_at(std::span<const uint8_t> code, uint64_t address);

}  // namespace phaseprof
