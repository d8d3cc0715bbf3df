#pragma once

#include <optional>
#include <vector>

#include "analysis/recording/selection.h"

namespace phaseprof {

// One process, over all the programs that it ran.
struct ProcessTotal {
  ProcessRow process;
  ExecRow last_exec;
  Nanos start{};
  Measures used;
  std::optional<int> exit_status;  // As a shell gives it.
};

// In the order that they started.
std::vector<ProcessTotal> total_processes(const Selection& selection);

}  // namespace phaseprof
