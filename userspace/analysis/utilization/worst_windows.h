// The greedy choice of the windows with the least area, without a sweep for each choice.
#pragma once

#include <span>
#include <vector>

#include "analysis/utilization/sliding_window.h"

namespace phaseprof {

// A few hundred consecutive pieces of one series.
struct Band {
  size_t series = 0;
  SlidingWindow first;
  int64_t last_start = 0;
  int64_t least_area = 0;
};

// The bands must cover every start time. A window is full at an area of `full_area`.
std::vector<WorstWindow> choose_worst_windows(std::span<const Band> bands, int64_t full_area);

}  // namespace phaseprof
