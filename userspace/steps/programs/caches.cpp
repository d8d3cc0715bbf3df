// Programs that stand in front of a compiler, to cache its work or to send it elsewhere.
#include "process/tool_name.h"
#include "steps/program_reader.h"

namespace phaseprof {
namespace {

bool is_compiler_launcher(std::string_view tool) {
  return matches_any(tool, {"ccache", "sccache", "distcc", "icecc"});
}

}  // namespace

std::optional<ToolUse> read_caches(const Invocation& call) {
  if (!is_compiler_launcher(call.tool)) {
    return std::nullopt;
  }
  // When it is called by a compiler's name, through a link, that name is the first word.
  std::span<const Word> words = call.words;
  if (!words.empty() && base_name(words.front().text) == call.tool) {
    words = words.subspan(1);
  }
  // Its client starts the server by running sccache with no arguments.
  if (call.tool == "sccache" && words.empty() && !call.words.empty()) {
    return ToolUse{.role = Role::kChore, .is_known_tool = true, .server = "sccache server"};
  }
  if (words.empty() || words.front().text.starts_with('-')) {
    return ToolUse{.role = Role::kChore, .is_known_tool = true};
  }
  const std::string compiler = tool_name(words.front().text).name;
  ToolUse use = is_compiler_launcher(compiler)
                    ? read_tool_use("cc", words.subspan(1), call.cpus)
                    : read_tool_use(compiler, words, call.cpus, call.surroundings);
  if (!use.is_known_tool) {
    use = read_tool_use("cc", words, call.cpus);
  }
  use.tool = compiler;
  use.is_cache = call.is_any({"ccache", "sccache"});
  use.remote_launcher = call.tool == "ccache" ? "" : call.tool;
  return use;
}

}  // namespace phaseprof
