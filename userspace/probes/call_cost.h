#pragma once

#include <optional>

#include "capture/programs.h"
#include "sandbox/sandbox_client.h"

namespace phaseprof {

// Probes a small function of our own as --calls would, and times calls to it. Empty if that fails.
std::optional<Nanos> measure_call_cost(SandboxClient& sandbox, const Programs& programs,
                                       uint64_t& last_cookie);

}  // namespace phaseprof
