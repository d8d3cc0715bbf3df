#pragma once

#include <span>
#include <vector>

#include "analysis/stacks/labeller.h"

namespace phaseprof {

// Samples as paths of labels: the tool, its phases, why the stack is not whole, and its functions.
struct LabelledStacks {
  struct Stack {
    std::vector<uint32_t> labels;  // Root first.
    int64_t count = 0;
    int64_t base_count = 0;  // In a comparison.
  };

  std::vector<Label> labels;  // Each text once, in order.
  std::vector<Stack> stacks;  // Each path once, in the order of its labels.
};

LabelledStacks label_stacks(const Selection& selection);
LabelledStacks label_stacks(const Recording& recording,
                            std::span<const SelectedSamples* const> samples);

// Puts labels and stacks in their order, and adds up equal stacks.
LabelledStacks sorted(LabelledStacks all);

}  // namespace phaseprof
