#pragma once

#include "sandbox/answers.h"

namespace phaseprof {

// For the sandbox only.
Description describe(int descriptor);

// Computes the file's CRC-32, as .gnu_debuglink stores it.
uint32_t debug_link_checksum(int descriptor);

}  // namespace phaseprof
