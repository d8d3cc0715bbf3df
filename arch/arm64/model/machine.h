// The registers and conventions of arm64. arch/README.md says what each name means.
#pragma once

#include <elf.h>

#include <array>
#include <cstdint>
#include <string_view>

#define PHASEPROF_SAVED_REGISTER "x19"

namespace phaseprof {

inline constexpr std::string_view kMachineName = "arm64";
inline constexpr std::string_view kMultiarchName = "aarch64-linux-gnu";
inline constexpr uint16_t kElfMachine = EM_AARCH64;
inline constexpr uint16_t kElfMachine32 = EM_ARM;
inline constexpr std::array<uint32_t, 2> kSlotRelocations = {R_AARCH64_JUMP_SLOT,
                                                             R_AARCH64_GLOB_DAT};
inline constexpr std::array<uint8_t, 4> kNop = {0x1f, 0x20, 0x03, 0xd5};
inline constexpr std::array<uint8_t, 4> kBreakpoint = {0xa0, 0x00, 0x20, 0xd4};

inline constexpr uint64_t kWordBytes = 8;
inline constexpr uint64_t kPushedByCall = 0;

// Registers, by their DWARF numbers.
inline constexpr uint8_t kRegisterCount = 33;
inline constexpr uint8_t kGoroutineRegister = 28;
inline constexpr uint8_t kFramePointer = 29;
inline constexpr uint8_t kLinkRegister = 30;
inline constexpr uint8_t kStackPointer = 31;
inline constexpr uint8_t kProgramCounter = 32;

// Integer arguments, first to last. Rust passes a string slice as two C arguments.
inline constexpr std::array<uint8_t, 8> kCArguments = {0, 1, 2, 3, 4, 5, 6, 7};
inline constexpr std::array<uint8_t, 16> kGoArguments = {0, 1, 2,  3,  4,  5,  6,  7,
                                                         8, 9, 10, 11, 12, 13, 14, 15};

using Registers = std::array<uint64_t, kRegisterCount>;

constexpr uint64_t stack_position(uint64_t stack_pointer) {
  return stack_pointer - kWordBytes;
}

// Which bits hold a signature depends on the CPU and the kernel, and is the same in every process.
// So the CPU is asked, with xpaclri. That is a nop on a CPU that does not sign.
inline uint64_t without_signature(uint64_t return_address) {
  // With bit 55 set, it would be taken for an address in the kernel.
  uint64_t address = return_address & ((uint64_t{1} << 55) - 1);
  asm("mov x30, %0; hint #7; mov %0, x30" : "+r"(address) : : "x30");
  return address;
}

inline uint64_t link_address(const Registers& registers) {
  return without_signature(registers[kLinkRegister]);
}

// Whether the conditional jump with this condition code is taken under these CPU flags.
constexpr bool is_jump_taken(uint8_t condition, uint32_t flags) {
  const bool overflow = (flags & 1) != 0;
  const bool carry = (flags & 2) != 0;
  const bool zero = (flags & 4) != 0;
  const bool negative = (flags & 8) != 0;
  const bool at_least = negative == overflow;
  const std::array<bool, 7> tests = {zero,           carry,    negative,         overflow,
                                     carry && !zero, at_least, at_least && !zero};
  return condition >= 2 * tests.size() || tests[condition >> 1] != ((condition & 1) != 0);
}

}  // namespace phaseprof
