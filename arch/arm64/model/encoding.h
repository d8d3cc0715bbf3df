// The fields of arm64's instructions, each of which is one 32-bit word.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <vector>

namespace phaseprof::arm64 {

inline constexpr size_t kInstructionBytes = 4;

// An instruction, with a test for each form that phaseprof looks for.
struct Word {
  uint32_t bits = 0;

  uint32_t field(int lowest, int width) const { return bits >> lowest & ((1U << width) - 1); }
  int64_t signed_field(int lowest, int width) const {
    return static_cast<int32_t>(bits << (32 - lowest - width)) >> (32 - width);
  }
  bool matches(uint32_t mask, uint32_t value) const { return (bits & mask) == value; }

  // Register 31 is the stack pointer or zero, depending on the instruction.
  uint8_t target() const { return field(0, 5); }
  uint8_t base() const { return field(5, 5); }
  uint8_t second_source() const { return field(16, 5); }

  bool is_call() const { return matches(0xfc000000, 0x94000000); }           // bl
  bool is_jump() const { return matches(0xfc000000, 0x14000000); }           // b
  bool is_indirect_call() const { return matches(0xfeff0000, 0xd63f0000); }  // blr, blraa...
  bool is_indirect_jump() const { return matches(0xfeff0000, 0xd61f0000); }  // br, braa...
  bool is_return() const { return matches(0xfffffc1f, 0xd65f0000); }
  // That includes nop, bti, and the instructions that sign and check the link register.
  bool is_hint() const { return matches(0xfffff01f, 0xd503201f); }
  // The distance to the target of b or bl.
  int64_t jump_distance() const { return signed_field(0, 26) * 4; }

  // What adr or adrp puts into its target, if the instruction is at `address`.
  std::optional<uint64_t> relative_address(uint64_t address) const {
    const int64_t distance = signed_field(5, 19) * 4 + field(29, 2);
    if (!matches(0x1f000000, 0x10000000)) {
      return std::nullopt;
    }
    return field(31, 1) == 0 ? address + distance
                             : (address & ~uint64_t{0xfff}) + distance * 0x1000;
  }

  // What an add or sub of 64 bits with an immediate operand adds to its base.
  std::optional<int64_t> added_constant() const {
    const int64_t size = int64_t{field(10, 12)} << (field(22, 1) * 12);
    return matches(0xbf800000, 0x91000000) ? std::optional(field(30, 1) == 0 ? size : -size)
                                           : std::nullopt;
  }

  // The offset of a load or store of one integer register that does not change its base.
  std::optional<int64_t> memory_offset() const {
    if (matches(0x3f000000, 0x39000000)) {
      return int64_t{field(10, 12)} << field(30, 2);
    }
    return matches(0x3f200c00, 0x38000000) ? std::optional(signed_field(12, 9)) : std::nullopt;
  }

  // The same, if it loads 64 bits.
  std::optional<int64_t> load_offset() const {
    return matches(0xc0c00000, 0xc0400000) ? memory_offset() : std::nullopt;
  }

  // An stp or ldp of the frame pointer and the link register, on the stack.
  bool moves_frame_record() const { return matches(0xfe007fff, 0xa8007bfd); }
};

inline std::vector<Word> words_of(std::span<const uint8_t> code) {
  std::vector<Word> words(code.size() / kInstructionBytes);
  for (size_t at = 0; at < words.size(); ++at) {
    std::memcpy(&words[at].bits, &code[at * kInstructionBytes], kInstructionBytes);
  }
  return words;
}

}  // namespace phaseprof::arm64
