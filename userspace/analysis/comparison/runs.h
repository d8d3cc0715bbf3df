#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "analysis/recording/selection.h"

namespace phaseprof {

// What one side of a comparison needs of its recordings, which are added one at a time.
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
    double seconds = 0;   // Its own, summed over the runs.
    double variance = 0;  // Of that sum, from sampling alone.
  };

  void add(const Selection& selection);

  std::vector<Run> runs;
  // By name. Steps of one name, such as a crate's library and program, also go by their source.
  absl::flat_hash_map<std::string, Step> steps;
  absl::flat_hash_map<std::string, Function> functions;
};

}  // namespace phaseprof
