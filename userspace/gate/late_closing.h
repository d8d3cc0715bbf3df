#pragma once

#include "base/fd.h"

namespace phaseprof {

// Returns a descriptor that keeps `file` open. If this process is killed, the kernel closes `file`
// only after all of its ordinary descriptors. Applying this to the result delays it by one more
// round. Throws if it runs out of descriptors.
Fd close_one_round_later(const Fd& file);

}  // namespace phaseprof
