#include "instrument/settings.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace phaseprof::instrument {
namespace {

constexpr int64_t kDeepest = 4095;
constexpr int64_t kLargest = 1'000'000'000'000;

// Passes the environment variable `name`, if it is set, to `take`, which returns whether the value
// is valid. `valid` describes the valid values for the warning.
void read(const char* name, const char* valid, const auto& take) {
  // secure_getenv keeps a setuid program from writing to a path that its caller chose.
  const char* text = secure_getenv(name);
  if (text != nullptr && *text != '\0' && !take(text)) {
    dprintf(STDERR_FILENO, "phaseprof: %s='%.80s' is ignored; give %s\n", name, text, valid);
  }
}

bool take_count(const char* text, int64_t most, int64_t& count) {
  char* end = nullptr;
  const int64_t value = strtoll(text, &end, 10);
  if (*end != '\0' || value < 0 || value > most) {
    return false;
  }
  count = value;
  return true;
}

bool take_duration(const char* text, int64_t& nanoseconds) {
  char* end = nullptr;
  double value = strtod(text, &end);
  for (const std::string_view unit : {"ns", "us", "ms", "s"}) {
    if (end != text && unit == end && value >= 0 && value <= kLargest) {
      nanoseconds = static_cast<int64_t>(value);
      return true;
    }
    value *= 1000;
  }
  return false;
}

bool take_metrics(const char* text, Settings& settings) {
  bool has_cpu = false;
  bool has_peak_rss = false;
  while (*text != '\0') {
    const std::string_view name(text, strcspn(text, ","));
    if (name != "wall" && name != "cpu" && name != "peak_rss") {
      return false;
    }
    has_cpu = has_cpu || name == "cpu";
    has_peak_rss = has_peak_rss || name == "peak_rss";
    text += name.size() + strspn(name.end(), ",");
  }
  settings.has_cpu = has_cpu;
  settings.has_peak_rss = has_peak_rss;
  return true;
}

template <size_t kSize>
bool append(const char* text, std::array<char, kSize>& to) {
  const size_t used = strlen(to.data());
  if (used + strlen(text) >= kSize) {
    return false;
  }
  memcpy(to.data() + used, text, strlen(text) + 1);
  return true;
}

// Makes the path absolute now, because the program may change directory before it exits.
bool take_output(const char* text, std::array<char, PATH_MAX>& output) {
  output[0] = '\0';
  if (*text != '/' && getcwd(output.data(), output.size()) != nullptr) {
    append("/", output);
  }
  return append(text, output);
}

}  // namespace

void read_settings(Settings& settings) {
  constexpr const char* kUsualOutput = "phaseprof-calls.%p.json";
  take_output(kUsualOutput, settings.output);
  read("PHASEPROF_OUTPUT", "a shorter path", [&](const char* text) {
    const bool fits = take_output(text, settings.output);
    if (!fits) {
      take_output(kUsualOutput, settings.output);
    }
    return fits;
  });
  read("PHASEPROF_EXCLUDE", "at most 8191 bytes",
       [&](const char* text) { return append(text, settings.excluded); });
  read("PHASEPROF_METRICS", "some of wall,cpu,peak_rss",
       [&](const char* text) { return take_metrics(text, settings); });
  read("PHASEPROF_MAX_DEPTH", "a number from 0 to 4095",
       [&](const char* text) { return take_count(text, kDeepest, settings.max_depth); });
  read("PHASEPROF_THROTTLE_COUNT", "a number, or 0 for no throttling",
       [&](const char* text) { return take_count(text, kLargest, settings.throttle_count); });
  read("PHASEPROF_THROTTLE_VALUE", "a duration such as 10us",
       [&](const char* text) { return take_duration(text, settings.throttle_ns); });
}

}  // namespace phaseprof::instrument
