#pragma once

#include <vector>

#include "binary/answers.h"

namespace phaseprof {

struct PlanRequest {
  ElfAddress address{};
  uint64_t size = 0;  // 0 if the symbol does not say.
  bool with_exits = false;
  bool follow_tail_calls = false;

  auto fields() { return std::tie(address, size, with_exits, follow_tail_calls); }
};

// For the sandbox only.
std::vector<ProbePlan> plan_probes(int descriptor, const std::vector<PlanRequest>& requests);

}  // namespace phaseprof
