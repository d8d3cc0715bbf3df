// One point of the utilization curve, from one sweep over the series.
#pragma once

#include <span>
#include <vector>

#include "analysis/utilization/ramp_quantiles.h"
#include "analysis/utilization/sliding_window.h"
#include "analysis/utilization/worst_windows.h"

namespace phaseprof {

// An area that a little more than the highest quantile of the windows very likely do not exceed.
int64_t estimate_threshold(std::span<const Steps> series, int64_t length);

// It keeps its memory from one point to the next, so each thread needs its own.
class PointMeter {
 public:
  // There must be a series, and all must outlive the meter.
  PointMeter(std::span<const Steps> series, int32_t capacity)
      : series_(series), capacity_(capacity) {}

  // The length is from 1 to that of the series. Any threshold up to the area of a full window gives
  // the right answer, but a high one costs memory and time, and one too low costs a second sweep.
  UtilizationPoint measure(int64_t length, int64_t threshold);

 private:
  void sweep(int64_t length, int64_t threshold);

  std::span<const Steps> series_;
  int32_t capacity_;
  std::vector<Band> bands_;
  std::vector<Ramp> ramps_;
};

}  // namespace phaseprof
