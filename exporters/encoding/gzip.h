#pragma once

#include <string>
#include <string_view>

namespace phaseprof {

std::string gzip(std::string_view bytes);

}  // namespace phaseprof
