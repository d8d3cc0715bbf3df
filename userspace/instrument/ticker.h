// The cheapest available wall clock: the CPU's tick counter if the kernel uses it as its clock
// source, and otherwise CLOCK_MONOTONIC.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <ctime>
#include <string_view>

#include "instrument/tick_counter.h"

namespace phaseprof::instrument {

inline int64_t nanoseconds_on(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

class Ticker {
 public:
  void start() {
    const int source = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                            O_RDONLY | O_CLOEXEC);
    if (source >= 0) {
      std::array<char, 32> name{};
      uses_counter_ = read(source, name.data(), name.size() - 1) > 0 &&
                      std::string_view(name.data()) == kTickCounterSource;
      close(source);
    }
    first_ = read_both();
  }

  int64_t ticks() const {
    return uses_counter_ ? read_tick_counter() : nanoseconds_on(CLOCK_MONOTONIC);
  }

  // Calibrated against CLOCK_MONOTONIC over the time since start().
  double nanoseconds_per_tick() const {
    if (!uses_counter_) {
      return 1;
    }
    const ClockPair last = read_both();
    return static_cast<double>(last.nanoseconds - first_.nanoseconds) /
           static_cast<double>(last.ticks - first_.ticks);
  }

 private:
  struct ClockPair {
    int64_t ticks = 0;
    int64_t nanoseconds = 0;
  };

  // Reads both clocks at nearly the same moment. It keeps the best of three tries, because any one
  // may be interrupted.
  ClockPair read_both() const {
    ClockPair best;
    int64_t least = INT64_MAX;
    for (int turn = 0; turn < 3; ++turn) {
      const int64_t before = ticks();
      const int64_t nanoseconds = nanoseconds_on(CLOCK_MONOTONIC);
      const int64_t gap = ticks() - before;
      if (gap < least) {
        least = gap;
        best = {before + gap / 2, nanoseconds};
      }
    }
    return best;
  }

  bool uses_counter_ = false;
  ClockPair first_;
};

}  // namespace phaseprof::instrument
