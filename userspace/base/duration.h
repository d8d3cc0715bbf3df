#pragma once

#include <string_view>

#include "base/clock.h"

namespace phaseprof {

// `500ms`, `1.5s`, `1m30s`, `2h`, or a number of seconds. Throws unless it is above zero.
Nanos parse_duration(std::string_view text);

}  // namespace phaseprof
