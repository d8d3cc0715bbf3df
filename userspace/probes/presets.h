#pragma once

#include <string>
#include <vector>

#include "probes/marker_set.h"

namespace phaseprof {

// One set for each file of presets/.
std::vector<MarkerSet> all_presets();

// The default presets, unless they are turned off, and the named ones.
MarkerSet select_presets(bool with_defaults, const std::vector<std::string>& names);

}  // namespace phaseprof
