#pragma once

#include <string_view>
#include <vector>

#include "analysis/recording/selection.h"

namespace phaseprof {

// Inlined functions count as functions. The text points into the recording.
struct FunctionTotal {
  std::string_view function;
  std::string_view binary;
  std::string_view source;  // Where most of its own samples fell; empty without DWARF.
  std::optional<int> line;
  int64_t self_samples = 0;
  int64_t total_samples = 0;  // Once for each sample, however deep it recurses.
};

// The most self samples first.
std::vector<FunctionTotal> total_functions(const Selection& selection);

}  // namespace phaseprof
