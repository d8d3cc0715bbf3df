// Work that spans windows has a row in each. These add a later window's row to the earlier ones.
// `offset` is the start of the later window, on the clock that `whole` uses.
#pragma once

#include "model/arithmetic.h"
#include "model/rows.h"

namespace phaseprof {

inline void continue_row(ExecRow& whole, const ExecRow& later, Nanos offset) {
  whole.end = later.end + offset;
  whole.optimizing_ppm = later.optimizing_ppm;
  accumulate(whole.used, later.used);
}

inline void continue_row(PhaseRow& whole, const PhaseRow& later, Nanos offset) {
  whole.end = later.end + offset;
  whole.ending = later.ending;
  whole.end_rss_bytes = later.end_rss_bytes;
  whole.self_cpu_ns = plus(whole.self_cpu_ns, later.self_cpu_ns).value_or(0);
  accumulate(whole.used, later.used);
}

}  // namespace phaseprof
