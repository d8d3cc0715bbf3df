#pragma once

#include "sandbox/answers.h"

namespace phaseprof {

// For the sandbox only.
Description describe(int descriptor);

// The CRC-32 that a debug link holds.
uint32_t debug_link_checksum(int descriptor);

}  // namespace phaseprof
