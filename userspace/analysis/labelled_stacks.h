#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/selection.h"

namespace phaseprof {

// Samples as paths of labels: the tool, its phases, why the stack is not whole, and its functions.
struct LabelledStacks {
  enum class Kind : uint8_t { kTool, kPhase, kReason, kFunction, kInlined, kKernel };

  struct Label {
    std::string text;  // With the prefix or suffix of its kind, and without ';'.
    Kind kind = Kind::kFunction;
  };

  struct Stack {
    std::vector<uint32_t> labels;  // Root first.
    int64_t count = 0;
  };

  std::vector<Label> labels;  // Each text once, in order.
  std::vector<Stack> stacks;  // Each path once, in the order of its labels.
};

LabelledStacks label_stacks(const Selection& selection);

}  // namespace phaseprof
