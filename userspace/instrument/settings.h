// The library's PHASEPROF_* variables.
#pragma once

#include <array>
#include <climits>
#include <cstdint>

namespace phaseprof::instrument {

struct Settings {
  std::array<char, PATH_MAX> output{};  // Absolute. "%p" stands for the pid.
  std::array<char, 8192> excluded{};    // Globs between semicolons, which the reader applies.
  bool has_cpu = false;
  bool has_peak_rss = false;
  int64_t max_depth = 255;
  int64_t throttle_count = 1000;
  int64_t throttle_ns = 10'000;
};

// A bad value is reported on standard error and leaves the default, as the program must still run.
void read_settings(Settings& settings);

}  // namespace phaseprof::instrument
