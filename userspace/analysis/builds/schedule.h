// How a build's steps overlap in time, and what can be inferred from that alone.
#pragma once

#include <queue>
#include <span>
#include <vector>

#include "analysis/recording/selection.h"

namespace phaseprof {

// Consecutive steps may overlap this much. A process ends at its last context switch, which may
// come after its parent has started the next step.
inline constexpr Nanos kStepOverlap = std::chrono::milliseconds(2);

template <typename Value>
using LowestFirst = std::priority_queue<Value, std::vector<Value>, std::greater<>>;

// Returns `part` as a share of the step's time. That is its wall time, unless its threads together
// ran and waited for longer.
double share_of(const StepRow& step, Measure part);

inline bool may_lack_reads(const StepRow& step) {
  return !step.files_read || step.missed_reads;
}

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

// Returns the number of job slots: `told`, which is the build tool's -j, or the most steps seen
// running at once if that is greater. Returns no value if there seems to be no limit.
std::optional<int> slots_of(Measure told, std::span<const Moment> moments);

// For each step the lowest slot, from 0, that was free when it began.
std::vector<int> lanes_of(StepList steps);

// For a recording without files, returns the critical path: the chain of dependent steps, first to
// last, with the greatest total wall time. Dependencies are inferred. A step depends on another if
// it names that step's output, or if it began just as that step ended although a slot was already
// free.
std::vector<const StepRow*> longest_chain(StepList steps, std::span<const Moment> moments,
                                          std::optional<int> slots);

}  // namespace phaseprof
