#pragma once

#include <vector>

#include "sandbox/answers.h"

namespace phaseprof {

std::vector<ProbePlan> plan_probes(int descriptor, const std::vector<PlanRequest>& requests);

}  // namespace phaseprof
