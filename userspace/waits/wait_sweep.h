// Adds up the time in which none of a step's processes could run.
#pragma once

#include <span>
#include <vector>

#include "model/events.h"
#include "model/waits.h"

namespace phaseprof {

struct BlockedInterval {
  Nanos start{};
  Nanos end{};
  Blocker blocker = Blocker::kOther;
};

// When one process lived, and when all of its threads were blocked.
struct ProcessWaits {
  Interval life;
  std::vector<BlockedInterval> intervals;  // In order.
  BlockedTimes brief{};                    // The sums of the waits that have no interval.
};

// Empty for a wait for children, which is not reported.
std::optional<WaitReason> reason_of(Blocker blocker);

Waits by_reason(const BlockedTimes& times);

// A moment counts as a wait if every process that is alive then is blocked, and not all of them on
// their children. It goes to the most telling of their blockers: in `curl URL | tar x`, the network
// and not the pipe. The result never adds up to more than the length of `step`.
//
// It is not known when a process's brief waits happened. So they count only as far as they cannot
// have overlapped with another process's running.
Waits sum_step_waits(std::span<const ProcessWaits> processes, Interval step);

}  // namespace phaseprof
