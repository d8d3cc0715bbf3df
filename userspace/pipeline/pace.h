#pragma once

#include <algorithm>
#include <optional>

#include "base/clock.h"

namespace phaseprof {

// How long each thread may sleep while no buffer is filling up.
struct Pace {
  Nanos drain{};
  Nanos probe{};
  Nanos batch{};
  Nanos timers{};
};

// A thread that wakes finds its caches taken by the build, so few long turns cost less than many
// short ones. Only the service, which has windows, runs long enough for that to matter.
inline Pace pace_for(std::optional<Nanos> window) {
  using namespace std::chrono_literals;
  const Nanos batch = std::clamp<Nanos>(window.value_or(Nanos()) / 30, 500ms, 2s);
  return {batch / 5, std::min<Nanos>(batch * 2 / 5, 500ms), batch, batch * 2};
}

}  // namespace phaseprof
