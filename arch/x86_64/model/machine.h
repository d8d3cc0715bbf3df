// The registers and conventions of x86-64. arch/README.md says what each name means.
#pragma once

#include <elf.h>

#include <array>
#include <cstdint>
#include <string_view>

#define PHASEPROF_SAVED_REGISTER "rbx"

namespace phaseprof {

inline constexpr std::string_view kMachineName = "x86_64";
inline constexpr std::string_view kMultiarchName = "x86_64-linux-gnu";
inline constexpr uint16_t kElfMachine = EM_X86_64;
inline constexpr uint16_t kElfMachine32 = EM_386;
inline constexpr std::array<uint32_t, 2> kSlotRelocations = {R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT};
inline constexpr std::array<uint8_t, 1> kNop = {0x90};
inline constexpr std::array<uint8_t, 1> kBreakpoint = {0xcc};

inline constexpr uint64_t kWordBytes = 8;
inline constexpr uint64_t kPushedByCall = kWordBytes;

// Registers, by their DWARF numbers.
inline constexpr uint8_t kRegisterCount = 17;
inline constexpr uint8_t kFramePointer = 6;
inline constexpr uint8_t kStackPointer = 7;
inline constexpr uint8_t kGoroutineRegister = 14;
inline constexpr uint8_t kProgramCounter = 16;

// Integer arguments, first to last. Rust passes a string slice as two C arguments.
inline constexpr std::array<uint8_t, 6> kCArguments = {5, 4, 1, 2, 8, 9};
inline constexpr std::array<uint8_t, 9> kGoArguments = {0, 3, 2, 5, 4, 8, 9, 10, 11};

using Registers = std::array<uint64_t, kRegisterCount>;

constexpr uint64_t stack_position(uint64_t stack_pointer) {
  return stack_pointer;
}

constexpr uint64_t without_signature(uint64_t return_address) {
  return return_address;
}

constexpr uint64_t link_address(const Registers& /*registers*/) {
  return 0;
}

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
