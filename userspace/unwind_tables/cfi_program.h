#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "unwind_tables/unwind_rule.h"

namespace phaseprof {

// A DWARF common information entry (CIE): the call frame information that many functions share.
struct CommonFrameInfo {
  uint64_t code_factor = 1;
  int64_t data_factor = 1;
  uint8_t return_register = kProgramCounter;  // Whose rule gives the return address.
  uint8_t pointer_encoding = 0;
  bool has_augmentation = false;
  bool has_landing_pads = false;
  bool is_signal_frame = false;
  std::vector<uint8_t> instructions;
};

// Returns the unwind rule for the instruction `distance` bytes into a function, by running the
// function's CFI instructions up to that point. The instructions may be untrusted.
UnwindRule run_cfi_program(const CommonFrameInfo& common, std::span<const uint8_t> instructions,
                           uint64_t distance);

}  // namespace phaseprof
