// One point of the utilization curve, from one sweep over the series.
#pragma once

#include <span>
#include <vector>

#include "analysis/utilization/ramp_quantiles.h"
#include "analysis/utilization/sliding_window.h"
#include "analysis/utilization/worst_windows.h"

namespace phaseprof {

// Samples windows at random, and returns an area that is very likely just above the highest
// quantile (5%) of all windows' areas.
int64_t estimate_threshold(std::span<const Steps> series, int64_t length);

// Measures points of the curve. It reuses its buffers from one point to the next, so each thread
// needs its own.
class PointMeter {
 public:
  // `series` must not be empty, and must outlive the meter.
  PointMeter(std::span<const Steps> series, int32_t capacity)
      : series_(series), capacity_(capacity) {}

  // `length` must be between 1 and the length of the series. Any `threshold` up to the area of a
  // fully used window gives the right answer. A high one costs memory and time, and one that is too
  // low costs a second sweep.
  UtilizationPoint measure(int64_t length, int64_t threshold);

 private:
  void sweep(int64_t length, int64_t threshold);

  std::span<const Steps> series_;
  int32_t capacity_;
  std::vector<Band> bands_;
  std::vector<Ramp> ramps_;
};

}  // namespace phaseprof
