#include "base/duration.h"

#include <absl/time/clock.h>
#include <absl/time/time.h>

#include <array>
#include <string>

#include "base/error.h"
#include "base/text.h"

namespace phaseprof {

Nanos parse_duration(std::string_view text) {
  constexpr int kLongestHours = 24 * 365 * 10;
  const bool has_unit = text.find_first_not_of("0123456789.") != std::string_view::npos;
  absl::Duration duration;
  if (!absl::ParseDuration(std::string(text) + (has_unit ? "" : "s"), &duration) ||
      duration < absl::Nanoseconds(1) || duration > absl::Hours(kLongestHours)) {
    throw Error("'" + printable(text) + "' is not a duration above zero and under ten years",
                "write it like 500ms, 30s, 5m or 1h30m");
  }
  return absl::ToChronoNanoseconds(duration);
}

Nanos parse_time(std::string_view text) {
  absl::Time time = absl::Now();
  absl::Duration ago;
  const std::string plain(text);
  const auto is_in = [&](const char* format) {
    return absl::ParseTime(format, plain, absl::LocalTimeZone(), &time, nullptr);
  };
  if (absl::ParseDuration(plain, &ago)) {
    time -= absl::AbsDuration(ago);
  } else if (text != "now" &&
             std::ranges::none_of(std::array{absl::RFC3339_full, "%Y-%m-%dT%H:%M:%S",
                                             "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%d"},
                                  is_in)) {
    throw Error("'" + printable(text) + "' is not a time",
                "write it like 1h, 2026-01-31 or 2026-01-31T14:00:00Z");
  }
  return absl::ToChronoNanoseconds(time - absl::UnixEpoch());
}

}  // namespace phaseprof
