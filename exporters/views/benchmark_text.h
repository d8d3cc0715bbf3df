#pragma once

#include "analysis/recording/selection.h"
#include "base/sink.h"

namespace phaseprof {

// The text of Go's benchmarks, which benchstat reads: a line for each instance of a phase.
void write_benchmark_text(const Selection& selection, Sink& out);

}  // namespace phaseprof
