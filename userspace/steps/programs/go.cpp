#include "steps/program_reader.h"

namespace phaseprof {
namespace {

// The tools in GOROOT/pkg/tool are known as go-compile, go-link and so on.
ToolUse read_go_tool(const Invocation& call) {
  const Operands& operands = call.operands;
  const bool is_linker = call.tool == "go-link";
  const bool is_chore = operands.has("-V*") || call.tool == "go-buildid";
  return {.role = is_chore ? Role::kChore : Role::kToolchain,
          .kind = is_linker ? StepKind::kLink : StepKind::kCompile,
          .source = operands.first_plain(call.tool == "go-asm" ? "*.s" : "*.go"),
          .name = is_linker ? std::string(base_name(operands.value_of("-o")))
                            : operands.value_of(call.tool == "go-cgo" ? "-importpath" : "-p"),
          .is_known_tool = true,
          .is_named_by_driver = is_linker};
}

}  // namespace

std::optional<ToolUse> read_go(const Invocation& call) {
  if (call.is_any({"go-*"})) {
    return read_go_tool(call);
  }
  if (!call.is_any({"go"})) {
    return std::nullopt;
  }
  return ToolUse{.role = Role::kDriver,
                 .output = call.operands.value_of("-o"),
                 .slots = parse_slots(call.operands.value_of("-p")).value_or(call.cpus),
                 .may_change_directory = false};
}

}  // namespace phaseprof
