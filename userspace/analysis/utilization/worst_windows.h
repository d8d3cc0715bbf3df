// Chooses the worst windows greedily: the window with the least area, then the next that does not
// overlap it, and so on. It needs no further sweep for each choice.
#pragma once

#include <span>
#include <vector>

#include "analysis/utilization/sliding_window.h"

namespace phaseprof {

// A few hundred consecutive pieces of one series, with the least area that any of their windows
// has.
struct Band {
  size_t series = 0;
  SlidingWindow first;
  int64_t last_start = 0;
  int64_t least_area = 0;
};

// The bands must cover every start time. `full_area` is the area of a fully used window.
std::vector<WorstWindow> choose_worst_windows(std::span<const Band> bands, int64_t full_area);

}  // namespace phaseprof
