#pragma once

#include <string>
#include <string_view>

#include "probes/marker_set.h"

namespace phaseprof {

// `path` is for messages, and is what relative binaries are relative to.
MarkerSet parse_marker_file(std::string_view text, const std::string& path);
MarkerSet read_marker_file(const std::string& path);

}  // namespace phaseprof
