// Shells, and the small Unix commands that recipes use.
#include "steps/program_reader.h"

namespace phaseprof {
namespace {

// The last file that a shell's command line redirects standard output to.
std::string redirected_output(std::span<const Word> words) {
  std::string output;
  for (size_t at = 1; at + 1 < words.size(); ++at) {
    if (words[at].is_operator && matches_any(words[at].text, {">", ">>"}) &&
        words[at - 1].text != "2" && !words[at + 1].text.starts_with("/dev/")) {
      output = words[at + 1].text;
    }
  }
  return output;
}

ToolUse read_shell(const Invocation& call) {
  // With `sh -c LINE`, the words are those of the line, so the first is not the shell's name.
  const std::string_view first = call.words.empty() ? "" : std::string_view(call.words[0].text);
  const bool has_script = first.ends_with("sh") && !first.ends_with(".sh") &&
                          !call.operands.has("-*c") && !call.operands.plain().empty();
  ToolUse use = has_script ? read_other_program(call, call.tool) : ToolUse{.role = Role::kWrapper};
  use.output = use.output.empty() ? redirected_output(call.words) : use.output;
  return use;
}

}  // namespace

std::optional<ToolUse> read_shells(const Invocation& call) {
  if (call.is_any({"sh", "dash", "bash", "ash", "zsh", "ksh", "mksh"})) {
    return read_shell(call);
  }
  if (call.is_any({"env", "nice", "ionice", "time", "timeout", "taskset", "xargs", "sudo", "setsid",
                   "nohup", "stdbuf", "flock", "chrt", "setpriv"})) {
    return ToolUse{.role = Role::kWrapper};
  }
  if (call.is_any({"echo", "printf", "mkdir", "rm", "rmdir", "true", "test", "[", "pwd", "uname",
                   "date", "basename", "dirname", "expr", "nproc", "seq"})) {
    return ToolUse{.role = Role::kChore};
  }
  return std::nullopt;
}

}  // namespace phaseprof
