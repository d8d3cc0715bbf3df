// The series whose minimum utilization is asked for.
#pragma once

#include <string>
#include <vector>

#include "analysis/recording/selection.h"
#include "analysis/utilization/utilization_curve.h"

namespace phaseprof {

// How many cores ran the target, which may be more than the capacity. Empty if the scheduler's
// intervals were not recorded.
std::optional<UtilizationSeries> busy_cores(const Recording& recording);
void limit_to_capacity(UtilizationSeries& series);

// Busy cores over the cores that it may use. Throws if they were not recorded.
UtilizationSeries build_utilization(const Recording& recording);

// The time that the phases of these names, which may be globs, leave over. Throws if a name matches
// none. A phase of the whole process stops everything; a thread's takes one core, or that thread.
std::vector<UtilizationSeries> pause_utilization(const Selection& selection,
                                                 const std::vector<std::string>& pauses,
                                                 bool per_thread);

// 100 us, 1 ms, 10 ms and so on, and last the whole.
std::vector<Nanos> usual_windows(Nanos wall);

}  // namespace phaseprof
