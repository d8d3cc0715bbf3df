// Minimum utilization: for each length of window, how little of the capacity was in use in the
// worst window of that length, and in the worst few of every thousand.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/clock.h"

namespace phaseprof {

// A step function from time 0 to `end`: levels[i] / capacity holds from times[i] on. times[0] is 0,
// times never fall, 0 <= level <= capacity.
struct UtilizationSeries {
  std::vector<Nanos> times;
  std::vector<int32_t> levels;
  int32_t capacity = 1;
  Nanos end{};
};

inline constexpr std::array kUtilizationQuantiles = {0.001, 0.01, 0.05};
inline constexpr size_t kWorstWindows = 10;

struct WorstWindow {
  Nanos start{};
  double utilization = 0;
};

struct UtilizationPoint {
  Nanos window{};  // As asked for, though one longer than the series is measured as the series.
  double minimum = 0;
  // The least utilization that such a share of all start times do not exceed, to within 1e-6.
  std::array<double, kUtilizationQuantiles.size()> quantiles{};
  // The worst first, and the earliest of equals. Those of one series may touch but not overlap.
  std::vector<WorstWindow> worst;
};

// A point for each window length, over all the series together. They share one end and one
// capacity, whose product must fit 63 bits: 106 days of a thousand cores. A window of 0 gives zeros
// and no worst windows. No series, or an end of 0, gives no points.
std::vector<UtilizationPoint> utilization_curve(std::span<const UtilizationSeries> series,
                                                std::span<const Nanos> windows);

}  // namespace phaseprof
