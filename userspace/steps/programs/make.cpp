#include "steps/program_reader.h"

namespace phaseprof {

std::optional<ToolUse> read_make(const Invocation& call) {
  if (!call.is_any({"make", "gmake"})) {
    return std::nullopt;
  }
  // Without a number, -j means no limit.
  const bool has_flag = call.operands.has("-j") || call.operands.has("--jobs");
  return ToolUse{.role = Role::kDriver,
                 .slots = call.jobs_flag().value_or(has_flag ? ToolUse::kUnlimitedSlots : 1)};
}

}  // namespace phaseprof
