#pragma once

#include "sandbox/answers.h"

namespace phaseprof {

// For the sandbox only.
Description describe(int descriptor);

// Computes the file's CRC-32, as .gnu_debuglink stores it.
uint32_t debug_link_checksum(int descriptor);

// The decompressed contents of .debug_frame. They are empty if there is none, or it is too large.
std::vector<uint8_t> read_debug_frame(int descriptor);

}  // namespace phaseprof
