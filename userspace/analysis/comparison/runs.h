#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <set>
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
    // By tool and phase. It is the phase's own time, without that of the phases inside it.
    // It is NAN if it is not known.
    std::map<std::pair<std::string, std::string>, double> phase_seconds;
  };

  // A header, a template or a function of the code being built, summed over the runs.
  struct Cause {
    std::string source;  // Always empty. Headers are matched by their paths alone.
    double seconds = 0;
    int64_t steps = 0;
    std::string includer;  // Of a header: where its costliest #include is.
    int line = 0;
  };
  using Causes = absl::flat_hash_map<std::string, Cause>;

  // A program of a toolchain.
  struct Tool {
    std::set<std::string> versions;
    std::set<std::string> build_ids;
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
  Causes headers;
  Causes templates;  // Only where no other template needed them.
  Causes compiled;
  std::map<std::string, Tool> tools;
  double longest_period_seconds = 0;
  size_t runs_with_causes = 0;
  bool has_programs = true;  // False if a recording was an outline, and so had no phases.
};

}  // namespace phaseprof
