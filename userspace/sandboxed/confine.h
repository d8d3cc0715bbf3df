#pragma once

namespace phaseprof {

// Irreversibly restricts this process to computing and to using the descriptors that it is given.
// It drops root and all capabilities, limits memory, and installs a seccomp filter.
void confine_process();

}  // namespace phaseprof
