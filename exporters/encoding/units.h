// Formats quantities for people to read, such as "1.50 s" and "12.0 MiB".
#pragma once

#include <string>

#include "base/clock.h"

namespace phaseprof {

std::string seconds_text(double seconds);
std::string bytes_text(double bytes);

// These take a time since the Unix epoch, and give it in the local time zone.
std::string clock_text(Nanos time);    // "2026-01-31 14:00:00"
std::string rfc3339_text(Nanos time);  // "2026-01-31T14:00:00.250+01:00"

}  // namespace phaseprof
