// The causes of a build, and the best advice, as lines of the summary.
#pragma once

#include "exporters/views/build_lines.h"

namespace phaseprof {

// To fit `max_lines` it gives up the lesser causes first.
void add_cause_lines(const Summary& summary, size_t max_lines, SummaryLines& lines);

}  // namespace phaseprof
