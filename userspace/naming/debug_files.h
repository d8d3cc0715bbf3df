#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "model/code_file.h"
#include "sandbox/sandbox_client.h"

namespace phaseprof {

// Downloads the debug file that has this build id. Returns an empty Fd if there is none.
using DebugFetcher = std::function<Fd(const std::string& build_id)>;

struct DebugFiles {
  std::vector<Fd> files;
  bool has_stalled = false;  // A file system timed out, so a later search may find more.
};

// The places to search for a process's debug files: its own root, and then the profiler's.
std::vector<LookupContext> with_own_root(const LookupContext& lookup_context,
                                         const std::shared_ptr<const Root>& own_root);

// Finds a binary's separate debug file and its shared DWARF (dwz) file, if they exist. Each is
// verified by its build id or checksum. The profiled process's root is searched before the
// profiler's own, and only for files that the process's user may read. `fetch` may be empty.
DebugFiles find_debug_files(SandboxClient& sandbox, const CodeFile& file,
                            const Description& description,
                            const std::vector<LookupContext>& lookup_contexts,
                            const DebugFetcher& fetch);

}  // namespace phaseprof
