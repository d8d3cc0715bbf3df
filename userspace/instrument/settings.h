// The library's settings, which come from PHASEPROF_* environment variables.
#pragma once

#include <array>
#include <climits>
#include <cstdint>

namespace phaseprof::instrument {

struct Settings {
  std::array<char, PATH_MAX> output{};  // Absolute. "%p" stands for the pid.
  // Globs separated by semicolons. They are applied when the result is read, not here.
  std::array<char, 8192> excluded{};
  bool has_cpu = false;
  bool has_peak_rss = false;
  int64_t max_depth = 255;
  int64_t throttle_count = 1000;
  int64_t throttle_ns = 10'000;
};

// A bad value is reported on standard error and the default is used, because the program must still
// run.
void read_settings(Settings& settings);

}  // namespace phaseprof::instrument
