// Minimum utilization: for each window length, the share of the capacity that was in use during the
// worst window of that length, and during the worst 0.1%, 1% and 5% of such windows. Garbage
// collector papers call this minimum mutator utilization (MMU).
//
// For example, a program runs for 100 ms and is paused from 40 to 50 ms:
//
//   window    5 ms  10 ms  20 ms  100 ms
//   minimum     0%     0%    50%     90%
//
// Every possible start time counts, not just a grid of them. For each length, one sweep along the
// series (sliding_window.h) yields both the quantiles (ramp_quantiles.h) and the list of worst
// windows (worst_windows.h). utilization_point.h ties those together.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/clock.h"

namespace phaseprof {

// A step function from time 0 to `end`. From times[i] on, levels[i] out of `capacity` is in use.
// times[0] is 0, the times never decrease, and every level is between 0 and `capacity`.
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
  // The requested length. A window longer than the series is measured as the whole series.
  Nanos window{};
  double minimum = 0;
  // For each share in kUtilizationQuantiles, the utilization that this share of all windows are at
  // or below. It is accurate to 1e-6.
  std::array<double, kUtilizationQuantiles.size()> quantiles{};
  // Worst first; the earlier window wins a tie. Windows from the same series may touch but do not
  // overlap.
  std::vector<WorstWindow> worst;
};

// Returns a point for each window length, measured over all the series together. The series must
// have the same end and the same capacity, and end times capacity must fit in 63 bits, which allows
// 106 days of a thousand cores. A window of length 0 gives zeros and no worst windows. If there are
// no series or they end at 0, there are no points.
std::vector<UtilizationPoint> utilization_curve(std::span<const UtilizationSeries> series,
                                                std::span<const Nanos> windows);

}  // namespace phaseprof
