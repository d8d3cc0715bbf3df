#pragma once

#include "analysis/recording/selection.h"
#include "analysis/stacks/labelled_stacks.h"
#include "base/sink.h"

namespace phaseprof {

// For a scraper. A profile that Pyroscope would refuse as too large is thinned out until it fits.
std::string pprof_bytes(const Selection& selection);
void write_pprof(const Selection& selection, Sink& out);
// For stacks whose roots are steps. Only the period and the times of `totals` are used.
void write_pprof(const LabelledStacks& all, const Recording& totals, Sink& out);
// For stacks whose roots are tools, and whose counts are microseconds of waiting.
void write_wait_pprof(const LabelledStacks& all, const Recording& totals, Sink& out);

}  // namespace phaseprof
