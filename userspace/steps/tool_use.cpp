#include "steps/tool_use.h"

#include <array>

#include "steps/program_reader.h"

namespace phaseprof {

// The build writes this file. It declares the readers in steps/programs, as kProgramReaders.
#include "program_readers.inc"

std::optional<int> parse_slots(std::string_view text) {
  const std::optional<uint64_t> number = parse_number(text);
  if (!number) {
    return std::nullopt;
  }
  return *number == 0 || *number > ToolUse::kUnlimitedSlots ? ToolUse::kUnlimitedSlots
                                                            : static_cast<int>(*number);
}

std::optional<int> Invocation::jobs_flag() const {
  const std::string text = operands.value_of("-j", true);
  return parse_slots(text.empty() ? operands.value_of("--jobs") : text);
}

ToolUse read_other_program(const Invocation& call, std::string_view action) {
  ToolUse use{.inputs = call.operands.plain()};
  use.first_operand = use.inputs.empty() ? "" : use.inputs.front();
  if (matches_any(action, {"touch", "cp", "mv", "ln", "install", "copy*", "strip", "objcopy"})) {
    use.output = use.inputs.empty() ? "" : use.inputs.back();
  }
  for (const std::string_view flag : {"-o", "--output"}) {
    // To grep, ps and ssh the flag means something else.
    if (const std::string value = call.operands.value_of(flag);
        !value.empty() && !value.starts_with('-') && !call.is_any({"*grep", "ps", "ssh"})) {
      use.output = value;
    }
  }
  return use;
}

ToolUse read_tool_use(const std::string& tool, std::span<const Word> words, int cpus) {
  const Invocation call{tool, words, cpus};
  std::optional<ToolUse> known;
  for (size_t at = 0; at < kProgramReaders.size() && !known; ++at) {
    known = kProgramReaders.at(at)(call);
  }
  ToolUse use = known ? std::move(*known) : read_other_program(call, tool);
  use.tool = use.tool.empty() ? tool : use.tool;
  use.slots = words.empty() ? 0 : use.slots;
  return use;
}

bool is_build_tool(const std::string& tool) {
  // A tool that is given no arguments has only a chore to do, so its role says too little.
  const ToolUse use = read_tool_use(tool, {}, 1);
  return use.is_known_tool || use.role == Role::kDriver;
}

}  // namespace phaseprof
