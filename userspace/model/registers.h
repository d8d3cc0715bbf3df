// The registers of x86-64, by their DWARF numbers.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace phaseprof {

inline constexpr std::array<std::string_view, 17> kRegisterNames = {
    "rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8",
    "r9",  "r10", "r11", "r12", "r13", "r14", "r15", "rip"};

inline constexpr uint8_t kRegisterCount = kRegisterNames.size();
inline constexpr uint8_t kSystemCallReturn = 2;  // Where `syscall` leaves the program counter.
inline constexpr uint8_t kFramePointer = 6;
inline constexpr uint8_t kStackPointer = 7;
inline constexpr uint8_t kGoroutineRegister = 14;
inline constexpr uint8_t kProgramCounter = 16;
inline constexpr uint64_t kWordBytes = 8;

// Integer arguments, first to last. Rust passes a string slice as two C arguments.
inline constexpr std::array<uint8_t, 6> kCArguments = {5, 4, 1, 2, 8, 9};
inline constexpr std::array<uint8_t, 9> kGoArguments = {0, 3, 2, 5, 4, 8, 9, 10, 11};

using Registers = std::array<uint64_t, kRegisterCount>;

// Whether the conditional jump with this condition code is taken under these CPU flags.
constexpr bool is_jump_taken(uint8_t condition, uint32_t flags) {
  const bool carry = (flags & 0x1) != 0;
  const bool parity = (flags & 0x4) != 0;
  const bool zero = (flags & 0x40) != 0;
  const bool sign = (flags & 0x80) != 0;
  const bool overflow = (flags & 0x800) != 0;
  const bool less = sign != overflow;
  const std::array<bool, 8> tests = {overflow, carry,  zero, carry || zero,
                                     sign,     parity, less, less || zero};
  return tests[(condition >> 1) & 7] != ((condition & 1) != 0);
}

}  // namespace phaseprof
