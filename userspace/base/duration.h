#pragma once

#include <string_view>

#include "base/clock.h"

namespace phaseprof {

// `500ms`, `1.5s`, `1m30s`, `2h`, or a number of seconds. Throws unless it is above zero.
Nanos parse_duration(std::string_view text);

// Since the Unix epoch: `now`, a duration ago, `2026-01-31`, or `2026-01-31T14:00:00` with or
// without a zone. Without one it is local time. Throws if it is none of them.
Nanos parse_time(std::string_view text);

}  // namespace phaseprof
