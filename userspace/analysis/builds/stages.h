// Steps summed by stage: configure, build and test.
#pragma once

#include <array>

#include "analysis/recording/selection.h"

namespace phaseprof {

struct StageTotal {
  Stage stage = Stage::kBuild;
  int64_t steps = 0;
  int64_t failed_steps = 0;
  Nanos wall{};  // The time in which at least one of its steps ran.
  int64_t cpu_ns = 0;
  int64_t processes = 0;
};

// In the order of Stage. Steps whose stage is not known are in none.
using StageTotals = std::array<StageTotal, kStageNames.size()>;

void add_stages(const Selection& selection, StageTotals& totals);

// A configure script tries things that are meant to fail. So a step of that stage is a failure only
// if the recorded command failed too.
bool has_failed(const StepRow& step, const Recording& recording);

}  // namespace phaseprof
