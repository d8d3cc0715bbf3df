// The views of `report` that name what the compilers were working on.
#pragma once

#include "analysis/causes/cause_totals.h"
#include "base/error.h"
#include "exporters/encoding/table.h"

namespace phaseprof {

// For an input in which no sample is known to be a compiler's.
Error no_causes_error(bool has_subjects_table);
// Throws, with the reason, if no sample has a subject. An empty table would read as "no cost".
void require_causes(const CauseTotals& causes);
// Says what the totals leave out, if they do.
std::vector<std::string> cause_warnings(const CauseTotals& causes);

// Only the first `limit` rows are made.
Table headers_view(const CauseTotals& causes, size_t limit);
Table templates_view(const CauseTotals& causes, size_t limit);
Table compiled_view(const CauseTotals& causes, size_t limit);
Table passes_view(const CauseTotals& causes, size_t limit);

}  // namespace phaseprof
