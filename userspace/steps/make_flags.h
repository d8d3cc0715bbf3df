// GNU make's options, as they are written on its command line and in MAKEFLAGS.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "steps/words.h"

namespace phaseprof {

struct MakeFlags {
  std::optional<int> jobs;  // A -j without a number gives ToolUse::kUnlimitedSlots.
  bool has_jobserver = false;
  bool keeps_going = false;
  bool only_asks = false;  // It prints its version or its help.
};

// `words` does not include the program's name.
MakeFlags read_make_flags(std::span<const Word> words);
// Reads the variable MAKEFLAGS, whose first word needs no dash: "ks -j4 --jobserver-auth=3,4".
MakeFlags read_makeflags_variable(std::string_view value);

}  // namespace phaseprof
