#include "base/duration.h"

#include <absl/time/clock.h>
#include <absl/time/time.h>

#include <array>
#include <string>

#include "base/error.h"
#include "base/text.h"

namespace phaseprof {
namespace {

constexpr std::string_view kNumberCharacters = "0123456789.";

// Abseil knows the units from nanoseconds to hours. This adds days and weeks, by reading the text
// one number and unit at a time: "1w2d3h" is 1 x 168 hours, 2 x 24 hours and 3 hours.
std::optional<absl::Duration> parse_with_units(std::string_view text) {
  absl::Duration total;
  if (absl::ParseDuration(std::string(text), &total)) {
    return total;
  }
  const int sign = text.starts_with('-') ? -1 : 1;
  text.remove_prefix(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
  do {
    const size_t unit_start = text.find_first_not_of(kNumberCharacters);
    if (unit_start == 0 || unit_start == std::string_view::npos) {
      return std::nullopt;
    }
    const size_t end = std::min(text.find_first_of(kNumberCharacters, unit_start), text.size());
    const std::string number(text.substr(0, unit_start));
    std::string unit(text.substr(unit_start, end - unit_start));
    int factor = 1;
    if (unit == "d" || unit == "w") {
      factor = unit == "d" ? 24 : 24 * 7;
      unit = "h";
    }
    absl::Duration part;
    if (!absl::ParseDuration(number + unit, &part)) {
      return std::nullopt;
    }
    total += part * factor;
    text.remove_prefix(end);
  } while (!text.empty());
  return total * sign;
}

}  // namespace

bool lacks_unit(std::string_view text) {
  return text.find_first_not_of(kNumberCharacters) == std::string_view::npos;
}

Nanos parse_duration(std::string_view text) {
  constexpr int kLongestHours = 24 * 365 * 10;
  const auto duration = parse_with_units(std::string(text) + (lacks_unit(text) ? "s" : ""));
  if (!duration || *duration < absl::Nanoseconds(1) || *duration > absl::Hours(kLongestHours)) {
    throw Error("'" + printable(text) + "' is not a duration above zero and under ten years",
                "write it like 30s, 1h30m or 7d, in the units ns, us, ms, s, m, h, d and w");
  }
  return absl::ToChronoNanoseconds(*duration);
}

Nanos parse_time(std::string_view text) {
  absl::Time time = absl::Now();
  const std::string plain(text);
  const auto is_in = [&](const char* format) {
    return absl::ParseTime(format, plain, absl::LocalTimeZone(), &time, nullptr);
  };
  if (const auto ago = parse_with_units(text)) {
    time -= absl::AbsDuration(*ago);
  } else if (text != "now" &&
             std::ranges::none_of(std::array{absl::RFC3339_full, "%Y-%m-%dT%H:%M:%S",
                                             "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%d"},
                                  is_in)) {
    throw Error("'" + printable(text) + "' is not a time",
                "write it like 1h, 7d, 2026-01-31 or 2026-01-31T14:00:00Z");
  }
  return absl::ToChronoNanoseconds(time - absl::UnixEpoch());
}

}  // namespace phaseprof
