// Makes a profile smaller, as if it had been sampled at a lower rate.
//
// Keeping only the most frequent stacks would not do, as nearly all of a compiler's stacks are
// unique. So the rare ones are put in the order of a flame graph, and each run of them is replaced
// by its last. With a step of 3, the counts 1 1 1 9 1 2 become 0 0 3 9 0 3. The total stays exact,
// and every box of the flame graph is off by less than the step.
#pragma once

#include <vector>

#include "analysis/recording/selection.h"

namespace phaseprof {

// Merges the samples that a profile cannot tell apart, and sorts them by tool, owner, phases and
// frames.
std::vector<SelectedSamples> distinct_stacks(const Selection& selection);

// Returns at most `most` of those, which must be at least 1.
std::vector<SelectedSamples> thin_out(const std::vector<SelectedSamples>& sorted, size_t most);

}  // namespace phaseprof
