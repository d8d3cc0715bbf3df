// The CPU's own clock.
#pragma once

#include <cstdint>
#include <string_view>

namespace phaseprof::instrument {

// What sysfs gives as the current clock source if the kernel trusts this clock.
inline constexpr std::string_view kTickCounterSource = "arch_sys_counter\n";

inline int64_t read_tick_counter() {
  int64_t ticks = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
}

}  // namespace phaseprof::instrument
