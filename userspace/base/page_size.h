#pragma once

#include <cstdint>

namespace phaseprof {

// The size of a page of memory.
inline constexpr uint32_t kPageBytes = 4096;

}  // namespace phaseprof
