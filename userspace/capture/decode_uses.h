// Turns the records of the rings of file uses and of waits into plain data.
#pragma once

#include <span>

#include "model/events.h"

namespace phaseprof {

// `clock_offset` is CLOCK_REALTIME minus CLOCK_MONOTONIC.
FileAccess decode_file_use(std::span<const uint8_t> record, Nanos clock_offset);
Wait decode_wait(std::span<const uint8_t> record);

}  // namespace phaseprof
