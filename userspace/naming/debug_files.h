#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "model/code_file.h"
#include "sandbox/sandbox_client.h"

namespace phaseprof {

// Gets the debug file with a build id from elsewhere. Empty if there is none.
using DebugFetcher = std::function<Fd(const std::string& build_id)>;

struct DebugFiles {
  std::vector<Fd> files;
  bool has_stalled = false;  // A file system did not answer, so a later search may find more.
};

// A binary's separate debug file and the file of its shared DWARF, as far as they can be found.
// Each is checked against its build id or checksum. The target's root is searched before ours, and
// only for what the target's user may read. `fetch` may be empty.
DebugFiles find_debug_files(SandboxClient& sandbox, const CodeFile& file,
                            const Description& description,
                            const std::vector<LookupContext>& lookup_contexts,
                            const DebugFetcher& fetch);

}  // namespace phaseprof
