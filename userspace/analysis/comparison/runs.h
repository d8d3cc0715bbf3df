#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "analysis/recording/selection.h"

namespace phaseprof {

// One side of a comparison: the figures that it needs from its recordings, which are added one at a
// time.
struct Runs {
  struct StepRun {
    size_t run = 0;
    CategoryCpu cpu{};
    int64_t peak_rss_bytes = 0;
    bool is_cached = false;
  };

  struct Step {
    std::string source;
    std::vector<StepRun> runs;
  };

  struct Run {
    double wall_seconds = 0;
    double peak_rss_bytes = 0;
    CategoryCpu cpu{};
  };

  struct Function {
    double seconds = 0;   // Self CPU time, summed over the runs.
    double variance = 0;  // The variance of `seconds` that is due to sampling.
  };

  void add(const Selection& selection);

  std::vector<Run> runs;
  // Keyed by name. If several steps have one name, such as a crate's library and its program, the
  // key also includes the source file.
  absl::flat_hash_map<std::string, Step> steps;
  absl::flat_hash_map<std::string, Function> functions;
};

}  // namespace phaseprof
