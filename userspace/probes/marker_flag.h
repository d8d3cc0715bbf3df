#pragma once

#include <string_view>

#include "model/markers.h"
#include "probes/name_globs.h"

namespace phaseprof {

// Parses `[BINARY:]SYMBOL[=NAME]`, dropping spaces around each part. `flag` is for messages.
Marker parse_marker_flag(MarkerKind kind, std::string_view flag, std::string_view text,
                         const MarkerWarning& warn = {});

}  // namespace phaseprof
