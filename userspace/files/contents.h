#pragma once

#include <optional>

#include "base/fd.h"
#include "files/stall_guard.h"
#include "model/code_file.h"

namespace phaseprof {

// Opens the file that an O_PATH descriptor refers to, if it is a regular file. It never opens a
// FIFO or a device, and never waits for another process's write lease. It has no deadline.
Fd open_if_regular(const Fd& path_only);

// The try_ functions return no value if a file system or a process did not answer in time, in which
// case a later try may succeed. They return an empty Fd if there is no such regular file. A file
// that is not on our root's device comes with a guard. If the guard has a confinement, they open
// only what its user may read.

// Like open_if_regular(). `name` is for the warning about a stall.
std::optional<Fd> try_open_regular(StallGuard& guard, Fd path_only, const std::string& name);

// Opens the executable of a process if `start` is 0, and otherwise the file that it maps there.
std::optional<Fd> try_open_mapped(StallGuard& guard, int pid, uint64_t start, uint64_t end);

// Resolves `path` as a process with that root would; no link leads out of it.
std::optional<Fd> try_open_in_root(const Root& root, const std::string& path);

// The same, and only if the context's user may read it.
std::optional<Fd> try_open_as_target(const LookupContext& lookup_context, const std::string& path);

// These two are for callers that will not try again, and so treat a stall as a missing file.
Fd open_in_root(const Root& root, const std::string& path);
Fd open_as_target(const LookupContext& lookup_context, const std::string& path);

// The path without links or dots, as a process with that root would see it. It is empty if there is
// nothing there, or if the file system did not answer in time. Nothing is opened for reading.
std::string real_path_in_root(const Root& root, const std::string& path);

// Reads /proc/PID/NAME. Files such as `maps` and `environ` wait for the process's memory lock,
// which it may hold while it waits for a file system. The text is empty if the process has gone.
std::optional<std::string> try_read_proc(StallGuard& guard, int pid, const std::string& name,
                                         size_t limit = size_t{64} << 20);

// The first has no deadline. The second returns no value if the file did not answer.
ContentStamp stamp_of(int file);
std::optional<ContentStamp> try_stamp_of(const Fd& file);

// An in-memory copy; empty on failure.
Fd copy_to_memory(int file);

// All 64-bit processes have the same vDSO, so ours serves for theirs.
Fd copy_own_vdso();

}  // namespace phaseprof
