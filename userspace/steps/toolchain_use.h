#pragma once

#include <optional>

#include "steps/tool_use.h"

namespace phaseprof {

// Empty unless the tool is a compiler, a linker or the like, or a cache in front of one.
std::optional<ToolUse> read_toolchain_use(const std::string& tool, std::span<const Word> words);

}  // namespace phaseprof
