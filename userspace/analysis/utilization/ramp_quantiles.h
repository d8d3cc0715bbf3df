// Computes quantiles of a sum of uniform distributions, in linear time. Each piece of a sweep (see
// sliding_window.h) is one such distribution: over the piece's start times, utilization moves at a
// steady rate from one value to another.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "analysis/utilization/utilization_curve.h"

namespace phaseprof {

// Utilization is rounded to an integer grade, from 0 for idle to kFullGrade for fully used. This
// moves a quantile by at most half a grade.
inline constexpr int32_t kFullGrade = 4'000'000;

// One uniform distribution: `weight` is spread evenly over the grades from `low` to `high`.
struct Ramp {
  int32_t low = 0;
  int32_t high = 0;
  int64_t weight = 0;
};

// Weights are nanoseconds, and their sum over many long series can overflow 64 bits.
using TotalWeight = __int128_t;
using QuantileGrades = std::array<int32_t, kUtilizationQuantiles.size()>;

// For each share in kUtilizationQuantiles, returns the least grade in [lowest, highest] that has
// that share of `total` at or below it, or `highest` + 1 if there is no such grade.
QuantileGrades quantile_grades(std::span<const Ramp> ramps, TotalWeight total, int32_t lowest,
                               int32_t highest);

}  // namespace phaseprof
