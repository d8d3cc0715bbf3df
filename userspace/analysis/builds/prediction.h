// Answers "what if?" about a recorded build, by replaying it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/builds/replay.h"

namespace phaseprof {

struct Speedup {
  std::string glob;   // For a step's name, source or id.
  double factor = 1;  // 2 halves the time of those steps.
};

struct WhatIf {
  std::optional<int> jobs;
  std::optional<int> cores;
  std::vector<Speedup> speedups;
  bool drops_ordering = false;
  std::vector<std::string> touched;  // If there are any, only the steps that depend on them run.
};

struct Prediction {
  ReplayResult result;
  std::optional<int> jobs;  // Empty if there is no limit.
  int64_t cores = 1;
  double recorded_wall_seconds = 0;
  std::vector<const StepRow*> chain;
  double chain_seconds = 0;
  bool is_chain_inferred = false;
  std::vector<std::string> caveats;  // Reasons to trust it less, as sentences.
};

// For `touched`, the recording must have been loaded with Parts::step_files. Throws if it is not of
// one build, or lacks what the question needs.
Prediction predict(const Recording& recording, const WhatIf& question);

}  // namespace phaseprof
