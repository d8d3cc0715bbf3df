#pragma once

#include "analysis/causes/cause_totals.h"
#include "analysis/causes/step_joiner.h"

namespace phaseprof {

// Adds one step's samples to the totals. Each sample must have a subject. Without a step, the
// samples are those of one process, which then counts as a step.
void add_step_causes(const StepRow* step, std::span<const SubjectSamples> samples,
                     CauseTotals& causes);

}  // namespace phaseprof
