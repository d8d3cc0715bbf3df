// Builds, from a recording, the step functions that utilization_curve.h measures.
#pragma once

#include <string>
#include <vector>

#include "analysis/recording/selection.h"
#include "analysis/utilization/utilization_curve.h"

namespace phaseprof {

// Returns how many cores were running profiled processes over time, which may exceed the capacity.
// Returns no value if the scheduler's intervals were not recorded.
std::optional<UtilizationSeries> busy_cores(const Recording& recording);
void limit_to_capacity(UtilizationSeries& series);

// Returns the busy cores, limited to the cores that the build may use. Throws if they were not
// recorded.
UtilizationSeries build_utilization(const Recording& recording);

// Returns the capacity that is left over time when the phases that match the globs in `pauses`
// count as lost. A phase of the whole process takes all the capacity, and a thread's phase takes
// one core. With `per_thread`, each thread that pauses gets its own series, of capacity 1. Throws
// if a glob matches no phase.
std::vector<UtilizationSeries> pause_utilization(const Selection& selection,
                                                 const std::vector<std::string>& pauses,
                                                 bool per_thread);

// The default window lengths: 100 us, 1 ms, 10 ms and so on, and finally the whole recording.
std::vector<Nanos> usual_windows(Nanos wall);

}  // namespace phaseprof
