// Chrome's trace format, which Perfetto reads.
#pragma once

#include "analysis/stacks/call_tree.h"
#include "base/sink.h"

namespace phaseprof {

// A track for each slot, with steps holding processes holding phases, and counters of memory and
// busy cores. A call tree is added if there is one.
void write_trace(const Selection& selection, Sink& out);

// A tree has no times of day, so each path is one slice as long as its sum, after its siblings.
void write_trace(const std::vector<CallTotal>& calls, Sink& out);

}  // namespace phaseprof
