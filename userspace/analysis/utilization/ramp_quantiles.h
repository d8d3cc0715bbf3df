// Quantiles of a sum of uniform distributions, in linear time.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "analysis/utilization/utilization_curve.h"

namespace phaseprof {

// Utilization is rounded to grades, from 0 to this. Rounding every value by half a grade moves a
// quantile by no more than that.
inline constexpr int32_t kFullGrade = 4'000'000;

// A weight, spread evenly from one grade to another, or all at one grade.
struct Ramp {
  int32_t low = 0;
  int32_t high = 0;
  int64_t weight = 0;
};

// The nanoseconds of many long series together do not fit 64 bits.
using TotalWeight = __int128_t;
using QuantileGrades = std::array<int32_t, kUtilizationQuantiles.size()>;

// For each of kUtilizationQuantiles, the least grade from `lowest` to `highest` with that share of
// `total` at or below it, or one above `highest` if there is none.
QuantileGrades quantile_grades(std::span<const Ramp> ramps, TotalWeight total, int32_t lowest,
                               int32_t highest);

}  // namespace phaseprof
