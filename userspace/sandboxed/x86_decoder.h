// Decodes x86-64 code into what planning a probe needs. For the sandbox only.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace phaseprof {

struct Instruction {
  enum class Kind : uint8_t {
    kOther,
    kBadProbeSite,  // Does not change the stack, and is slow or unsafe for the kernel to probe.
    kGoStackCheck,  // Compares with the goroutine's stack guard.
    kCall,
    kReturn,
    kJump,
    kConditionalJump,
    kSwitchJump,  // Indirect, through a table of the function's own cases.
    kIndirectJump,
    kStop,  // Traps, so execution never reaches the next instruction.
  };

  uint64_t address = 0;
  Kind kind = Kind::kOther;
  uint64_t target = 0;
  // The condition code, if this is a jump that tests the CPU's flags.
  std::optional<uint8_t> condition;
};

// Returns an empty vector unless every byte decodes.
std::vector<Instruction> decode_instructions(std::span<const uint8_t> code, uint64_t address);

}  // namespace phaseprof
