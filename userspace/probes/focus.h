#pragma once

#include <string_view>

#include "model/markers.h"

namespace phaseprof {

// Tells each site of the group what it means for sampling only the phases that match `glob`.
void set_focus(std::string_view glob, ProbeGroup& group);

}  // namespace phaseprof
