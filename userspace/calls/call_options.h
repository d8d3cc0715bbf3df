#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/clock.h"

namespace phaseprof {

struct CallOptions {
  static constexpr int kDeepest = 4095;

  std::vector<std::string> excluded;  // Globs.
  int max_depth = 255;                // The outermost calls are at 0.
  int64_t throttle_count = 1000;      // 0 for never.
  Nanos throttle_value = std::chrono::microseconds(10);
};

}  // namespace phaseprof
