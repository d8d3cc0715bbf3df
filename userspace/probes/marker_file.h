#pragma once

#include <string>
#include <string_view>

#include "probes/marker_set.h"
#include "probes/name_globs.h"

namespace phaseprof {

// `path` is for messages, and is what relative binaries are relative to. A marker or a tool rule
// that can never match is refused. If only some of its globs can never match, `warn` is told.
MarkerSet parse_marker_file(std::string_view text, const std::string& path,
                            const MarkerWarning& warn = {});
MarkerSet read_marker_file(const std::string& path, const MarkerWarning& warn = {});

}  // namespace phaseprof
