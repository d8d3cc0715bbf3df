#pragma once

#include "analysis/summary.h"
#include "exporters/table.h"

namespace phaseprof {

// As JSON it is one object, and as CSV one row.
void write_summary(const Summary& summary, TableFormat format, Sink& out,
                   size_t max_lines = SIZE_MAX);

}  // namespace phaseprof
