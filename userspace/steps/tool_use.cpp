#include "steps/tool_use.h"

#include "steps/operands.h"
#include "steps/toolchain_use.h"

namespace phaseprof {
namespace {

using Role = ToolUse::Role;

bool is_any(std::string_view text, std::initializer_list<std::string_view> globs) {
  return matches_any_glob(globs, text);
}

int slots_of(const std::string& tool, const Operands& operands, int cpus) {
  const bool is_make = tool.ends_with("make");
  std::string text = operands.value_of(tool == "go" ? "-p" : "-j", tool != "go");
  if (text.empty()) {
    text = operands.value_of("--jobs");
  }
  if (const std::optional<uint64_t> number = parse_number(text)) {
    return *number == 0 || *number > ToolUse::kUnlimitedSlots ? ToolUse::kUnlimitedSlots
                                                              : static_cast<int>(*number);
  }
  if (is_make) {
    return operands.has("-j") || operands.has("--jobs") ? ToolUse::kUnlimitedSlots : 1;
  }
  if (tool == "ninja" || tool == "samu") {
    return cpus + (cpus > 2 ? 2 : 1);
  }
  return cpus;
}

Role role_of_cmake(const Operands& operands) {
  const std::string command = operands.value_of("-E");
  if (is_any(command, {"cmake_link_script", "env", "chdir", "time", "__run_co_compile"})) {
    return Role::kWrapper;
  }
  const bool is_chore =
      is_any(command, {"cmake_echo_color", "cmake_progress_*", "cmake_depends", "cmake_symlink_*",
                       "cmake_transform_depfile", "echo*", "make_directory", "rm", "remove*"}) ||
      operands.has("--check-build-system") || operands.has("*cmake_clean*.cmake");
  return is_chore ? Role::kChore : Role::kOther;
}

// The last file that a shell's command line redirects standard output to.
std::string redirected_output(std::span<const Word> words) {
  std::string output;
  for (size_t at = 1; at + 1 < words.size(); ++at) {
    if (words[at].is_operator && is_any(words[at].text, {">", ">>"}) && words[at - 1].text != "2" &&
        !words[at + 1].text.starts_with("/dev/")) {
      output = words[at + 1].text;
    }
  }
  return output;
}

void read_other(const Operands& operands, ToolUse& use) {
  use.inputs = operands.plain();
  use.first_operand = use.inputs.empty() ? "" : use.inputs.front();
  const std::string action = use.tool == "cmake" ? operands.value_of("-E") : use.tool;
  if (is_any(action, {"touch", "cp", "mv", "ln", "install", "copy*", "strip", "objcopy"})) {
    use.output = use.inputs.empty() ? "" : use.inputs.back();
  }
  for (const std::string_view flag : {"-o", "--output"}) {
    // To grep, find and their like it means something else.
    if (const std::string value = operands.value_of(flag);
        !value.empty() && !value.starts_with('-') && !is_any(use.tool, {"*grep", "ps", "ssh"})) {
      use.output = value;
    }
  }
}

}  // namespace

ToolUse read_tool_use(const std::string& tool, std::span<const Word> words, int cpus) {
  if (std::optional<ToolUse> known = read_toolchain_use(tool, words)) {
    return std::move(*known);
  }
  const Operands operands(words);
  ToolUse use{.tool = tool};
  if (is_any(tool, {"ninja", "samu", "make", "gmake", "cargo", "go"})) {
    use.role = Role::kDriver;
    use.slots = words.empty() ? 0 : slots_of(tool, operands, cpus);
    use.output = tool == "go" ? operands.value_of("-o") : "";
  } else if (is_any(tool, {"sh", "dash", "bash", "ash", "zsh", "ksh", "mksh"})) {
    // Given one command line, its words are those of that line, and its own name is not the first.
    const bool has_script = !words.empty() && base_name(words.front().text).ends_with("sh") &&
                            !words.front().text.ends_with(".sh") && !operands.has("-*c") &&
                            !operands.plain().empty();
    use.role = has_script ? Role::kOther : Role::kWrapper;
    use.output = redirected_output(words);
  } else if (is_any(tool, {"env", "nice", "ionice", "time", "timeout", "taskset", "xargs", "sudo",
                           "setsid", "nohup", "stdbuf", "flock", "chrt", "setpriv"})) {
    use.role = Role::kWrapper;
  } else if (is_any(tool, {"echo", "printf", "mkdir", "rm", "rmdir", "true", "test", "[", "pwd",
                           "uname", "date", "basename", "dirname", "expr", "nproc", "seq"})) {
    use.role = Role::kChore;
  } else if (tool == "cmake") {
    use.role = role_of_cmake(operands);
  }
  if (use.role == Role::kOther) {
    read_other(operands, use);
  }
  return use;
}

}  // namespace phaseprof
