// Bazel's client, and the programs with which its server starts actions. The server itself is a
// Java program: see java.cpp.
#include "steps/program_reader.h"

namespace phaseprof {

std::optional<ToolUse> read_bazel(const Invocation& call) {
  if (call.is_any({"bazel", "bazel-real", "bazel-?", "bazel-?.*"})) {
    // Without the flag, the number may come from a .bazelrc file, so it is left unknown.
    ToolUse use = driver_with({{call.jobs_flag(), "--jobs"}}, {.may_change_directory = false});
    use.tool = "bazel";
    return use;
  }
  if (call.is_any({"linux-sandbox", "process-wrapper", "daemonize", "bazelisk", "script:bazel"})) {
    return ToolUse{.role = Role::kWrapper};
  }
  if (call.is_any({"script:test-setup.sh"})) {
    const std::string_view program = call.operands.at(0);
    return test_step(std::string(program.substr(program.starts_with("./") ? 2 : 0)));
  }
  if (call.is_any({"script:generate-xml.sh", "build-runfiles"})) {
    return ToolUse{.role = Role::kChore};
  }
  return std::nullopt;
}

}  // namespace phaseprof
