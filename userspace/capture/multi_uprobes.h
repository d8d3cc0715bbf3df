// uprobe_multi links, from Linux 6.6 (89ae89f53d20). libbpf 1.1 has no call for them.
#pragma once

#include <cstdint>
#include <span>

#include "base/fd.h"

namespace phaseprof {

inline constexpr uint32_t kUprobeMulti = 48;

bool has_multi_uprobes();

// Empty on failure, with errno set. Closing the link removes the probes.
Fd attach_multi_uprobes(int program, const std::string& path, std::span<const uint64_t> offsets,
                        std::span<const uint64_t> cookies);

}  // namespace phaseprof
