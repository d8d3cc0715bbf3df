#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "unwind_tables/unwind_rule.h"

namespace phaseprof {

// A CIE: what many functions' call frame information has in common.
struct CommonFrameInfo {
  uint64_t code_factor = 1;
  int64_t data_factor = 1;
  uint8_t pointer_encoding = 0;
  bool has_augmentation = false;
  bool has_landing_pads = false;
  bool is_signal_frame = false;
  std::vector<uint8_t> instructions;
};

// Runs a function's CFI instructions up to `distance` bytes into it. Safe on any bytes.
UnwindRule run_cfi_program(const CommonFrameInfo& common, std::span<const uint8_t> instructions,
                           uint64_t distance);

}  // namespace phaseprof
