// The CPU's own clock.
#pragma once

#include <x86intrin.h>

#include <cstdint>
#include <string_view>

namespace phaseprof::instrument {

// What sysfs gives as the current clock source if the kernel trusts this clock.
inline constexpr std::string_view kTickCounterSource = "tsc\n";

inline int64_t read_tick_counter() {
  return static_cast<int64_t>(__rdtsc());
}

}  // namespace phaseprof::instrument
