#include "steps/program_reader.h"

namespace phaseprof {

std::optional<ToolUse> read_cmake(const Invocation& call) {
  if (!call.is_any({"cmake"})) {
    return std::nullopt;
  }
  const Operands& operands = call.operands;
  const std::string command = operands.value_of("-E");
  if (matches_any(command, {"cmake_link_script", "env", "chdir", "time", "__run_co_compile"}) ||
      operands.has("--build") || operands.has("--workflow")) {
    return ToolUse{.role = Role::kWrapper};
  }
  if (matches_any(command, {"cmake_echo_color", "cmake_progress_*", "cmake_depends",
                            "cmake_transform_depfile", "echo*", "make_directory", "rm", "remove*",
                            "capabilities"}) ||
      operands.has("--check-build-system") || operands.has("*cmake_clean*.cmake") ||
      operands.has("--version") || operands.has("--help*") || call.words.size() <= 1) {
    return ToolUse{.role = Role::kChore};
  }
  if (command.starts_with("cmake_symlink_")) {
    return ToolUse{.output = std::string(operands.at(operands.all().size() - 1))};
  }
  if (operands.has("--install") || operands.has("*cmake_install.cmake")) {
    return ToolUse{.name = "install", .is_name_local = true};
  }
  return command.empty() && !operands.has("-P*") ? configure_step("cmake", "configure")
                                                 : read_other_program(call, command);
}

}  // namespace phaseprof
