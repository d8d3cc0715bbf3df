// The stacks of long waits, for a flame graph of waiting.
#pragma once

#include "analysis/stacks/labelled_stacks.h"

namespace phaseprof {

// The recording must have been loaded with Parts::off_cpu. Each count is in microseconds, and the
// reason for the wait follows the tool and its phases: `curl;wait:network;_start;main;poll`.
LabelledStacks label_waits(const Selection& selection);

}  // namespace phaseprof
