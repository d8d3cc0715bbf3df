// How a build's steps lie in time.
#pragma once

#include <span>
#include <vector>

#include "analysis/recording/selection.h"

namespace phaseprof {

// From `time` until the next one.
struct Moment {
  Nanos time{};
  int running = 0;
  // Summed over the running steps: the share of its time that each one waits.
  double queued = 0;
  double blocked = 0;
};

// Steps are in the order of their start throughout.
using StepList = std::span<const StepRow* const>;

std::vector<Moment> moments_of(StepList steps);

// How many steps may run at once: what the build tool was told, or else the most that were seen to.
// Empty if there seems to be no limit.
std::optional<int> slots_of(const Recording& recording, std::span<const Moment> moments);

// For each step the lowest slot, from 0, that was free when it began.
std::vector<int> lanes_of(StepList steps);

// The steps, first to last, that each had to wait for the one before and that take longest so.
// A step waited for another if it names that one's output, or if it began when that one ended
// although a slot had been free.
std::vector<const StepRow*> longest_chain(StepList steps, std::span<const Moment> moments,
                                          std::optional<int> slots);

}  // namespace phaseprof
