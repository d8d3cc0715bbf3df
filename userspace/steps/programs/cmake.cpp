#include "steps/program_reader.h"

namespace phaseprof {

std::optional<ToolUse> read_cmake(const Invocation& call) {
  if (!call.is_any({"cmake"})) {
    return std::nullopt;
  }
  const Operands& operands = call.operands;
  const std::string command = operands.value_of("-E");
  if (matches_any(command, {"cmake_link_script", "env", "chdir", "time", "__run_co_compile"})) {
    return ToolUse{.role = Role::kWrapper};
  }
  const bool is_chore =
      matches_any(command,
                  {"cmake_echo_color", "cmake_progress_*", "cmake_depends", "cmake_symlink_*",
                   "cmake_transform_depfile", "echo*", "make_directory", "rm", "remove*"}) ||
      operands.has("--check-build-system") || operands.has("*cmake_clean*.cmake");
  return is_chore ? ToolUse{.role = Role::kChore} : read_other_program(call, command);
}

}  // namespace phaseprof
