#pragma once

#include "analysis/recording/selection.h"
#include "base/sink.h"

namespace phaseprof {

// Writes Go's benchmark format, which benchstat reads, with a line for each instance of a phase.
void write_benchmark_text(const Selection& selection, Sink& out);

}  // namespace phaseprof
