#pragma once

#include <algorithm>

#include "base/clock.h"

namespace phaseprof {

// How long each thread may sleep while no buffer is filling up. A thread that wakes finds its CPU
// caches taken by the build, so a few long turns cost less than many short ones.
struct Pace {
  static constexpr Nanos kHurriedDrain = std::chrono::milliseconds(20);

  Nanos batch =
      std::chrono::milliseconds(500);  // Between batches of rows. The rest follow from it.

  Nanos drain() const { return batch / 5; }
  Nanos probe() const { return std::min<Nanos>(batch * 2 / 5, std::chrono::milliseconds(500)); }
  Nanos timers() const { return batch * 2; }
};

}  // namespace phaseprof
