#pragma once

#include <string_view>

namespace phaseprof {

inline constexpr std::string_view kDeferredFiles = "deferred";

}  // namespace phaseprof
