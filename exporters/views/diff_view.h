#pragma once

#include "analysis/comparison/comparison.h"
#include "exporters/encoding/table.h"

namespace phaseprof {

// As JSON it is one object, with every row; else each list is cut to `limit`.
void write_diff(const Comparison& comparison, const std::vector<Change>& failures,
                TableFormat format, size_t limit, Sink& out);

}  // namespace phaseprof
