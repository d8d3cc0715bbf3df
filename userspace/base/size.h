#pragma once

#include <cstdint>
#include <string_view>

namespace phaseprof {

// `512M`, `1.5G`, `8GiB` or `8GB`, all in powers of 1024, or a number of bytes. Throws unless it is
// above zero.
int64_t parse_size(std::string_view text);

}  // namespace phaseprof
