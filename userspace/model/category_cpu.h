#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/rows.h"

namespace phaseprof {

// Sums that overflow come only from a damaged file, and wrap.
inline void add_to(int64_t& total, int64_t more) {
  __builtin_add_overflow(total, more, &total);
}

inline void add_to(CategoryCpu& total, const CategoryCpu& more) {
  for (size_t at = 0; at < total.size(); ++at) {
    add_to(total[at], more[at]);
  }
}

inline constexpr int64_t kMillion = 1'000'000;

// gcc's "generate function" is one phase, but runs a function's last optimization passes as well as
// its code generation. This moves the part that the samples saw in those passes to "optimize".
inline CategoryCpu correct_by_passes(const ExecRow& exec, CategoryCpu of_phases) {
  int64_t& codegen = of_phases[category_index("codegen")];
  const int64_t ppm = std::clamp<int64_t>(exec.optimizing_ppm.value_or(0), 0, kMillion);
  const int64_t moved = codegen / kMillion * ppm + codegen % kMillion * ppm / kMillion;
  codegen -= moved;
  add_to(of_phases[category_index("optimize")], moved);
  return of_phases;
}

// Splits all of a program's CPU time by category, given that of its phases. Time outside phases
// goes to the program's own category. If estimated phases add up to more than the program used,
// they are scaled down.
inline CategoryCpu split_cpu(const ExecRow& exec, CategoryCpu of_phases) {
  of_phases = correct_by_passes(exec, of_phases);
  const double total = std::accumulate(of_phases.begin(), of_phases.end(), 0.0);
  const auto limit = static_cast<double>(exec.used.cpu_ns.value_or(0));
  if (exec.used.cpu_ns && total > limit && total > 0) {
    for (int64_t& cpu_ns : of_phases) {
      cpu_ns = std::llround(static_cast<double>(cpu_ns) * limit / total);
    }
  } else if (exec.used.cpu_ns) {
    add_to(of_phases[category_index(exec.category)], std::llround(limit - total));
  }
  return of_phases;
}

}  // namespace phaseprof
