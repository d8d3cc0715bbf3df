// Chrome's trace format, which Perfetto reads.
#pragma once

#include "analysis/stacks/call_tree.h"
#include "base/sink.h"

namespace phaseprof {

// Writes a track for each job slot, in which steps contain processes and processes contain phases.
// Arrows join the steps of the critical path. Counters show memory and busy cores. A call tree is
// added if the recording has one.
void write_trace(const Selection& selection, Sink& out);

// Writes only a call tree. It has totals but no timestamps, so each call path becomes one slice as
// long as its total time, placed after its previous sibling.
void write_trace(const std::vector<CallTotal>& calls, Sink& out);

}  // namespace phaseprof
