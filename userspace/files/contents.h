#pragma once

#include <optional>

#include "base/fd.h"
#include "model/code_file.h"

namespace phaseprof {

// Opens what an O_PATH descriptor leads to, if it is a regular file. A FIFO or a device in its
// place is never opened, and another's write lease is never waited for.
Fd open_if_regular(const Fd& path_only);

// Resolves `path` as a process with that root would; no link leads out of it.
Fd open_in_root(const Root& root, const std::string& path);

// The same, and only if the viewpoint's user may read it.
Fd open_as_target(const Viewpoint& viewpoint, const std::string& path);

ContentStamp stamp_of(int file);

// An in-memory copy; empty on failure.
Fd copy_to_memory(int file);

// All 64-bit processes have the same vDSO, so ours serves for theirs.
Fd copy_own_vdso();

}  // namespace phaseprof
