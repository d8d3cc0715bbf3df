#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/clock.h"

namespace phaseprof {

struct CallOptions {
  static constexpr int kDeepest = 4095;

  std::vector<std::string> excluded;  // Glob patterns of function names.
  int max_depth = 255;                // The outermost calls have depth 0.
  // After every `throttle_count` calls of a function, it is throttled (no longer probed) if its
  // mean call is shorter than `throttle_value`. A count of 0 turns throttling off.
  int64_t throttle_count = 1000;
  Nanos throttle_value = std::chrono::microseconds(10);
};

}  // namespace phaseprof
