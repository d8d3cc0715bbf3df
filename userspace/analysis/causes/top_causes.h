#pragma once

#include "analysis/causes/cause_totals.h"

namespace phaseprof {

struct TopCause {
  SubjectKind kind = SubjectKind::kFile;  // A header, a template or a function.
  std::string name;
  int64_t samples = 0;
  int64_t steps = 0;
  double cpu_seconds = 0;
  std::string source;  // Of a function, if it is known.
};

// The costliest headers, templates and functions, in one list. So that the list does not name the
// same time twice, it skips a header that mostly arrives through a listed one, and it counts a
// template only where no other template needed it. What rests on a few samples is left out.
std::vector<TopCause> top_causes(const CauseTotals& causes, size_t count);

}  // namespace phaseprof
