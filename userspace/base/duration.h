#pragma once

#include <string_view>

#include "base/clock.h"

namespace phaseprof {

// Reads `500ms`, `1.5s`, `1m30s`, `2h`, `7d`, `2w`, or a bare number of seconds. A day is always
// 24 hours. Throws unless the duration is above zero.
Nanos parse_duration(std::string_view text);

// Whether the text is a bare number, which parse_duration() takes for seconds.
bool lacks_unit(std::string_view text);

// Since the Unix epoch: `now`, a duration ago, `2026-01-31`, or `2026-01-31T14:00:00` with or
// without a zone. Without one it is local time. Throws if it is none of them.
Nanos parse_time(std::string_view text);

}  // namespace phaseprof
