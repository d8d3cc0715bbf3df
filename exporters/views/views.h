// The views of `report` that are tables. Users' scripts rely on their JSON keys.
#pragma once

#include "analysis/stacks/function_totals.h"
#include "analysis/totals/phase_totals.h"
#include "exporters/encoding/table.h"

namespace phaseprof {

std::string owner_text(const Owner& owner);

Table phases_view(const PhaseTally& tally);
Table processes_view(const Selection& selection);
// Only the first `limit` rows are made.
Table functions_view(const FunctionTally& tally, size_t limit = SIZE_MAX);

}  // namespace phaseprof
