#pragma once

#include "analysis/totals/summary.h"
#include "exporters/encoding/table.h"

namespace phaseprof {

// As JSON it is one object, and as CSV one row.
void write_summary(const Summary& summary, TableFormat format, Sink& out,
                   size_t max_lines = SIZE_MAX);

}  // namespace phaseprof
