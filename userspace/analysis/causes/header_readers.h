// The exact readers of headers, from the files that steps were seen to open.
#pragma once

#include "analysis/causes/cause_totals.h"
#include "analysis/recording/selection.h"

namespace phaseprof {

// Sets `readers` in the `limit` headers that took longest to parse, unless the recording does not
// say which files its steps read. It must have been loaded with Parts::step_files.
void count_header_readers(const Selection& selection, size_t limit, CauseTotals& causes);

}  // namespace phaseprof
