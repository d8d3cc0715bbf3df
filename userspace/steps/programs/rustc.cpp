#include "steps/program_reader.h"

namespace phaseprof {

std::optional<ToolUse> read_rustc(const Invocation& call) {
  if (!call.is_any({"rustc", "rustdoc", "clippy-driver"})) {
    return std::nullopt;
  }
  const Operands& operands = call.operands;
  ToolUse use{.role = Role::kToolchain, .is_known_tool = true};
  use.kind = StepKind::kCompile;
  use.name = operands.value_of("--crate-name");
  use.source = operands.first_plain("*.rs");
  if (use.name.empty()) {
    const std::string_view file = base_name(use.source);
    use.output = operands.value_of("-o");
    use.name = use.output.empty() ? file.substr(0, file.rfind('.')) : "";
  }
  if (use.source.empty() || operands.has("--print*")) {
    use.role = Role::kChore;
  }
  return use;
}

}  // namespace phaseprof
