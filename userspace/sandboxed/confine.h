#pragma once

namespace phaseprof {

// Leaves this process able to compute, and to use the descriptors that it is given, and no more:
// no root, no capabilities, limited memory, and a seccomp filter. It cannot be undone.
void confine_process();

}  // namespace phaseprof
