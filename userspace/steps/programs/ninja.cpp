#include "steps/program_reader.h"

namespace phaseprof {

std::optional<ToolUse> read_ninja(const Invocation& call) {
  if (!call.is_any({"ninja", "samu"})) {
    return std::nullopt;
  }
  return ToolUse{.role = Role::kDriver,
                 .slots = call.jobs_flag().value_or(call.cpus + (call.cpus > 2 ? 2 : 1)),
                 .runs_only_steps = true};
}

}  // namespace phaseprof
