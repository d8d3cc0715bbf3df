// Finds where a series of measurements moved to a new level and stayed there.
//
// One slow build is not a change, and nor is noise. A change is where the few builds before and the
// few after hardly overlap, and their medians are far apart:
//
//   10 11 10 30 10 11 10 | 15 16 15 15 16      one change, at the bar
#pragma once

#include <span>
#include <vector>

namespace phaseprof {

struct LastingChange {
  size_t first = 0;   // The position of the first value at the new level.
  double before = 0;  // The medians on each side.
  double after = 0;
};

// How many values a level must last for.
inline constexpr size_t kLastingValues = 5;

// The medians must differ by `floor` too. The changes come in order.
std::vector<LastingChange> find_lasting_changes(std::span<const double> values, double floor);

// 0 if there are no values.
double median_of(std::vector<double> values);

}  // namespace phaseprof
