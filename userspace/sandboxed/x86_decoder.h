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
    kBadProbeSite,  // Leaves the stack alone, and is dear or unsafe for the kernel to probe.
    kGoStackCheck,  // Compares with the goroutine's stack guard.
    kCall,
    kReturn,
    kJump,
    kConditionalJump,
    kSwitchJump,  // Indirect, through a table of the function's own cases.
    kIndirectJump,
    kStop,  // Traps, so nothing follows it.
  };

  uint64_t address = 0;
  Kind kind = Kind::kOther;
  uint64_t target = 0;
  std::optional<uint8_t> condition;  // Of a conditional jump that tests the CPU's flags.
};

// Empty unless every byte decodes.
std::vector<Instruction> decode_instructions(std::span<const uint8_t> code, uint64_t address);

}  // namespace phaseprof
