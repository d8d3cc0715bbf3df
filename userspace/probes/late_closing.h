#pragma once

#include "base/fd.h"

namespace phaseprof {

// Returns a descriptor that keeps `file` open, and its lease with it. If we are killed, it does so
// until the kernel has removed all our probes. Empty on failure, with errno set.
Fd keep_open_past_probes(const Fd& file);

}  // namespace phaseprof
