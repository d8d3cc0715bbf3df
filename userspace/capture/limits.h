// How much of the machine a target may use.
#pragma once

#include <cstdint>
#include <optional>

#include "capture/target.h"

namespace phaseprof {

struct TargetLimits {
  std::optional<int64_t> cpus;          // By its cgroups' quotas, rounded up.
  std::optional<int64_t> memory_bytes;  // What is available now, within its cgroups' limits.
  double cpu_quota = 0;  // The same as `cpus`, but not rounded. It is 0 if there is no quota.
};

TargetLimits limits_of(const Target& target);

}  // namespace phaseprof
