// Writes a process's call trees as one line of JSON, which store/instrument_results.cpp reads.
#pragma once

#include "instrument/tree.h"

namespace phaseprof::instrument {

// Must be called while no hook is running. A failure is reported on standard error.
void write_result(Forest& forest, int64_t wall_ns, double cost_ticks);

}  // namespace phaseprof::instrument
