#pragma once

#include <functional>
#include <string_view>

namespace phaseprof {

// Writes one line of the service's log. Any thread may call it.
using Log = std::function<void(std::string_view)>;

}  // namespace phaseprof
