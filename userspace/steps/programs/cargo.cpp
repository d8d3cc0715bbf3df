#include "steps/program_reader.h"

namespace phaseprof {

std::optional<ToolUse> read_cargo(const Invocation& call) {
  if (call.is_any({"build-script-*", "build_script_*"})) {
    return ToolUse{.role = Role::kToolchain, .source = ".", .name = call.tool};
  }
  if (!call.is_any({"cargo"})) {
    return std::nullopt;
  }
  return ToolUse{.role = Role::kDriver,
                 .slots = call.jobs_flag().value_or(call.cpus),
                 .may_change_directory = false};
}

}  // namespace phaseprof
