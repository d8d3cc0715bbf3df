#pragma once

#include <cstddef>

#include "base/clock.h"

namespace phaseprof {

struct OwnUsage {
  Nanos cpu{};
  size_t resident_bytes = 0;
};

// Of this process and its helpers. The CPU includes that of helpers that have ended.
OwnUsage own_usage();

}  // namespace phaseprof
