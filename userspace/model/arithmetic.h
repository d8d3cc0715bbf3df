// Arithmetic in which anything that is not known makes the result unknown.
#pragma once

#include <algorithm>

#include "model/measures.h"

namespace phaseprof {

inline Measure plus(Measure left, Measure right) {
  int64_t sum = 0;
  return left && right && !__builtin_add_overflow(*left, *right, &sum) ? Measure(sum) : Measure();
}

// Never below zero.
inline Measure remainder_of(Measure whole, Measure part) {
  return whole && part ? Measure(*whole > *part ? *whole - *part : 0) : Measure();
}

inline Measure greater_of(Measure left, Measure right) {
  return left && right ? std::max(left, right) : Measure();
}

// All but the peak.
inline constexpr std::array kSummedMeasures = {
    &Measures::cpu_ns,        &Measures::runqueue_ns, &Measures::page_faults, &Measures::read_bytes,
    &Measures::written_bytes, &Measures::alloc_bytes, &Measures::allocs};

inline constexpr Measures kNothingUsed = {0, 0, 0, 0, 0, 0, 0, 0};

inline void accumulate(Measures& total, const Measures& more) {
  for (const auto part : kSummedMeasures) {
    total.*part = plus(total.*part, more.*part);
  }
  total.peak_rss_bytes = greater_of(total.peak_rss_bytes, more.peak_rss_bytes);
}

}  // namespace phaseprof
