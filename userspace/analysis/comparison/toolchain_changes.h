#pragma once

#include "analysis/comparison/runs.h"

namespace phaseprof {

// `base` and `now` are versions, such as "12" and "13". Where the versions are the same or unknown
// but the programs differ, they are build ids. One is empty if the tool ran on one side only.
struct ToolchainChange {
  std::string tool;
  std::string base;
  std::string now;
};

std::vector<ToolchainChange> compare_toolchains(const Runs& base, const Runs& now);

}  // namespace phaseprof
