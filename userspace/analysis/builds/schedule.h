// How a build's steps overlap in time, and its critical path.
#pragma once

#include <span>
#include <vector>

#include "analysis/recording/selection.h"

namespace phaseprof {

// The state of the build from `time` until the next Moment.
struct Moment {
  Nanos time{};
  int running = 0;
  // The share of its time that each step waits for a CPU, and for I/O, summed over the running
  // steps.
  double queued = 0;
  double blocked = 0;
};

// Every function here needs the steps sorted by start time.
using StepList = std::span<const StepRow* const>;

std::vector<Moment> moments_of(StepList steps);

// Returns the number of job slots: the build tool's -j, or the most steps seen running at once if
// that is greater. Returns no value if there seems to be no limit.
std::optional<int> slots_of(const Recording& recording, std::span<const Moment> moments);

// For each step the lowest slot, from 0, that was free when it began.
std::vector<int> lanes_of(StepList steps);

// Returns the critical path: the chain of dependent steps, first to last, with the greatest total
// wall time. Dependencies are inferred. A step depends on another if it names that step's output,
// or if it began just as that step ended although a slot was already free.
std::vector<const StepRow*> longest_chain(StepList steps, std::span<const Moment> moments,
                                          std::optional<int> slots);

}  // namespace phaseprof
