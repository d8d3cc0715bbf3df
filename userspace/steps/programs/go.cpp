#include "steps/program_reader.h"

namespace phaseprof {
namespace {

// The tools in GOROOT/pkg/tool are known as go-compile, go-link and so on.
ToolUse read_go_tool(const Invocation& call) {
  const Operands& operands = call.operands;
  const bool is_chore = operands.has("-V*") || operands.has("-flags") || call.tool == "go-buildid";
  ToolUse use{.role = is_chore ? Role::kChore : Role::kToolchain,
              .kind = StepKind::kCompile,
              .output = operands.value_of("-o"),
              .source = operands.first_plain(call.tool == "go-asm" ? "*.s" : "*.go"),
              .name = operands.value_of(call.tool == "go-cgo" ? "-importpath" : "-p"),
              .is_known_tool = true};
  if (call.tool == "go-link") {
    use.kind = StepKind::kLink;
    use.name = base_name(use.output);
    use.inputs = {std::string(operands.at(operands.all().size() - 1))};
    use.is_named_by_driver = use.name == "a.out";
  } else if (call.tool == "go-asm") {
    use.name += operands.has("-gensymabis") ? " symabis" : "/" + std::string(base_name(use.source));
  } else if (call.tool == "go-cgo" && !use.name.empty()) {
    use.name += " cgo";
  } else if (use.name == "main") {
    use.place = directory_name(absolute_path(call.surroundings.directory, use.source));
    use.is_name_local = true;
  } else if (use.name.empty()) {
    // Such as go-vet, whose arguments are all temporary files.
    use.kind = StepKind::kOther;
    use.name = call.tool;
    use.is_name_local = true;
  }
  return use;
}

ToolUse read_go_command(const Invocation& call) {
  if (matches_any(call.operands.at(0), {"env", "version"})) {
    return {.role = Role::kChore};
  }
  const std::vector<Word> flags =
      split_words("go " + std::string(call.surroundings.variable("GOFLAGS")), false);
  ToolUse use = driver_with({{parse_slots(call.operands.value_of("-p")), "-p"},
                             {parse_slots(Operands(flags).value_of("-p")), "GOFLAGS"},
                             {parse_slots(call.surroundings.variable("GOMAXPROCS")), "GOMAXPROCS"},
                             {call.cpus, "default"}},
                            {.may_change_directory = false});
  // With a directory, -o is for several programs and names none of them.
  const std::string output = call.operands.value_of("-o");
  use.output = output.ends_with('/') || call.operands.has("*...") ? "" : output;
  return use;
}

}  // namespace

std::optional<ToolUse> read_go(const Invocation& call) {
  if (call.is_any({"go-*"})) {
    return read_go_tool(call);
  }
  if (call.is_any({"*.test"}) && call.operands.has("-test.*")) {
    ToolUse use = test_step(call.tool + " (run)");
    use.is_name_local = true;
    return use;
  }
  return call.is_any({"go"}) ? std::optional(read_go_command(call)) : std::nullopt;
}

}  // namespace phaseprof
