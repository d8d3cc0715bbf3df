#include "base/duration.h"

#include <absl/time/time.h>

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

}  // namespace phaseprof
