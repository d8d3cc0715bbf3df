#pragma once

#include <vector>

#include "analysis/recording/selection.h"

namespace phaseprof {

// One instance of the phase that `record --scope` sampled. It points into the selection.
struct Scope {
  const PhaseRow* phase = nullptr;
  std::string_view tool;
  int pid = 0;
  int tid = 0;  // The pid, for a phase of the whole process.
  int64_t samples = 0;
  std::vector<const SelectedSamples*> groups;
};

// In the order that they began.
std::vector<Scope> scopes_of(const Selection& selection);

}  // namespace phaseprof
