#pragma once

#include "exporters/views/build_lines.h"

namespace phaseprof {

// Names the other work on the host, if it took cores that the build waited for, or memory that the
// build was short of. The build must have a verdict.
void add_neighbour_lines(const Explanation& build, SummaryLines& lines);

}  // namespace phaseprof
