// Decodes code into what planning a probe needs. For the sandbox only. Each folder of arch/ defines
// the function.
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
    kUnprobeableReturn,
    kStop,  // Traps, so execution never reaches the next instruction.
  };

  uint64_t address = 0;
  Kind kind = Kind::kOther;
  uint64_t target = 0;
  // The condition code, if this is a jump that tests the CPU's flags.
  std::optional<uint8_t> condition;
  // The code itself shows that the frame is gone here. The unwind tables may not say so: up to
  // version 14, clang describes no epilogues on arm64.
  bool ends_epilogue = false;
};

// Returns an empty vector unless every byte decodes.
std::vector<Instruction> decode_instructions(std::span<const uint8_t> code, uint64_t address);

}  // namespace phaseprof
