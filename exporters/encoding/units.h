// Quantities as people read them.
#pragma once

#include <string>

namespace phaseprof {

std::string seconds_text(double seconds);
std::string bytes_text(double bytes);

}  // namespace phaseprof
