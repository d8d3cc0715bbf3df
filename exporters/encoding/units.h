// Formats quantities for people to read, such as "1.50 s" and "12.0 MiB".
#pragma once

#include <string>

namespace phaseprof {

std::string seconds_text(double seconds);
std::string bytes_text(double bytes);

}  // namespace phaseprof
