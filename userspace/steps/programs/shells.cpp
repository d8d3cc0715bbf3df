// Shells, and the small Unix commands that recipes use.
#include "steps/program_reader.h"

namespace phaseprof {
namespace {

// The last file that a shell's command line redirects standard output to.
std::string redirected_output(std::span<const Word> words) {
  std::string output;
  for (size_t at = 1; at + 1 < words.size(); ++at) {
    if (words[at].is_operator && matches_any(words[at].text, {">", ">>", "1>", "1>>"}) &&
        !words[at + 1].text.starts_with("/dev/")) {
      output = words[at + 1].text;
    }
  }
  return output;
}

ToolUse read_shell(const Invocation& call) {
  // With `sh -c LINE`, the words are those of the line, so the first is not the shell's name.
  const std::string_view first = call.words.empty() ? "" : std::string_view(call.words[0].text);
  const bool has_script = !call.surroundings.is_shell_line && first.ends_with("sh") &&
                          !first.ends_with(".sh") && !call.operands.has("-*c") &&
                          !call.operands.plain().empty();
  ToolUse use = has_script ? read_other_program(call, call.tool) : ToolUse{.role = Role::kWrapper};
  use.output = use.output.empty() ? redirected_output(call.words) : use.output;
  use.is_output_a_guess = true;
  return use;
}

}  // namespace

std::optional<ToolUse> read_shells(const Invocation& call) {
  if (is_shell_name(call.tool)) {
    return read_shell(call);
  }
  if (call.is_any({"env", "nice", "ionice", "time", "timeout", "taskset", "xargs", "sudo", "setsid",
                   "nohup", "stdbuf", "flock", "chrt", "setpriv"})) {
    return ToolUse{.role = Role::kWrapper};
  }
  if (call.is_any({"echo",
                   "printf",
                   "mkdir",
                   "rm",
                   "rmdir",
                   "true",
                   "test",
                   "[",
                   "pwd",
                   "uname",
                   "date",
                   "basename",
                   "dirname",
                   "expr",
                   "nproc",
                   "seq",
                   "false",
                   "which",
                   "script:which*",
                   "readlink",
                   "realpath",
                   "id",
                   "whoami",
                   "hostname",
                   "getconf",
                   "locale",
                   "tty",
                   "stty",
                   "mktemp",
                   "chmod",
                   "script:dpkg-architecture",
                   "script:lsb_release"})) {
    return ToolUse{.role = Role::kChore};
  }
  // After each compile, automake moves the list of headers into place in a command of its own.
  if (call.tool == "mv" && (call.operands.has("*.Tpo") || call.operands.has("*.Plo"))) {
    return ToolUse{.role = Role::kChore};
  }
  if (call.is_any({"cat",  "sed",  "grep", "script:?grep", "awk",  "?awk",       "tr",
                   "cut",  "sort", "uniq", "head",         "tail", "wc",         "cmp",
                   "diff", "ls",   "find", "stat",         "tee",  "pkg-config", "pkgconf"})) {
    ToolUse use = read_other_program(call, call.tool);
    use.role = Role::kUtility;
    use.output = call.tool == "sort" ? use.output : "";
    return use;
  }
  return std::nullopt;
}

}  // namespace phaseprof
