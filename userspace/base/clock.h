#pragma once

#include <chrono>
#include <ctime>

namespace phaseprof {

// A duration, or a time on CLOCK_MONOTONIC, which every source of events uses.
using Nanos = std::chrono::nanoseconds;

struct Interval {
  Nanos start{};
  Nanos end{};
};

inline Nanos to_nanos(const timespec& time) {
  return std::chrono::seconds(time.tv_sec) + Nanos(time.tv_nsec);
}

inline Nanos now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return to_nanos(time);
}

inline double to_seconds(Nanos duration) {
  return std::chrono::duration<double>(duration).count();
}

// The timeout for poll() that ends at `deadline`, and not before.
inline int milliseconds_until(Nanos deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - now()).count();
  return left < 0 ? 0 : static_cast<int>(left);
}

}  // namespace phaseprof
