#pragma once

#include <algorithm>

#include "base/clock.h"

namespace phaseprof {

// For a thread that waits only for its queue.
inline constexpr Nanos kNoTimeout = std::chrono::hours(1);

// How long each thread may sleep while no buffer is filling up. A thread that wakes finds its CPU
// caches taken by the build, so a few long turns cost less than many short ones.
//
// Once the target has been idle for kTimeToDoze, the threads doze: they take a turn only once in
// doze(), until the kernel wakes them with the next sample or process event.
struct Pace {
  static constexpr Nanos kHurriedDrain = std::chrono::milliseconds(20);
  // By then, the files of the last programs have been closed, and their usage has been reported.
  static constexpr Nanos kTimeToDoze = std::chrono::seconds(3);

  // Between batches of rows. The rest follow from it.
  Nanos batch = std::chrono::milliseconds(500);

  Nanos drain() const { return batch / 5; }
  Nanos probe() const { return std::min<Nanos>(batch * 2 / 5, std::chrono::milliseconds(500)); }
  Nanos timers() const { return batch * 2; }
  Nanos doze() const { return batch * 2; }
};

}  // namespace phaseprof
