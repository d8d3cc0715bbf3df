#pragma once

#include <string_view>

#include "model/markers.h"

namespace phaseprof {

// Parses `[BINARY:]SYMBOL[=NAME]`. `flag` is for messages.
Marker parse_marker_flag(MarkerKind kind, std::string_view flag, std::string_view text);

}  // namespace phaseprof
