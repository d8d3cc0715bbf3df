// Checks the parts of a marker that say which programs it is for.
//
// A glob that matches nothing is normally no error, as the program may simply not have run yet. So
// a glob that is written wrongly, such as "cc1, cc1plus" or "bin/*", would give no phases and no
// message. These functions find the globs that cannot match whatever runs.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace phaseprof {

// Is told of a glob that can never match, when others beside it can. It may be empty.
using MarkerWarning = std::function<void(const std::string&)>;

// `binary` is a path, or globs for base names separated by `|`. Returns it without spaces around
// the bars, and with `directory` (if not empty) put before a relative path. Throws if it can never
// match. `place` is for messages.
std::string checked_binary(const std::string& binary, const std::string& directory,
                           const std::string& place, const MarkerWarning& warn);

// The same for a list of globs for tool names. An entry may hold several, separated by `|`.
std::vector<std::string> checked_tool_globs(const std::vector<std::string>& entries,
                                            const std::string& place, const MarkerWarning& warn);

}  // namespace phaseprof
