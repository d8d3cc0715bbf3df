#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/recording/selection.h"

namespace phaseprof {

struct CallTreeOptions {
  // Globs. The callees of an excluded function go under its caller.
  std::vector<std::string> excluded;
  std::optional<int> max_depth;
  bool is_flat = false;
};

// All the calls along one path, in every thread and process. The text points into the recording.
struct CallTotal {
  std::string_view function;
  int depth = 0;
  int64_t count = 0;
  bool throttled = false;
  bool truncated = false;
  std::array<Tally, kCallMetrics.size()> metrics;
  std::array<int64_t, kCallMetrics.size()> of_children{};

  // Each is empty if the metric was not measured.
  std::optional<double> mean(size_t metric) const;
  // The sample standard deviation, which needs at least two calls.
  std::optional<double> deviation(size_t metric) const;
  std::optional<double> self_percent(size_t metric) const;
};

// Depth first, with each function's callees in the order that they were first called.
std::vector<CallTotal> total_calls(const Selection& selection, const CallTreeOptions& options = {});

}  // namespace phaseprof
