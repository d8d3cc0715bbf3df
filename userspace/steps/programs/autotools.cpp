// Configure scripts, and the scripts that autoconf, automake and libtool put into a build.
#include "process/tool_name.h"
#include "steps/program_reader.h"

namespace phaseprof {
namespace {

// `libtool --mode=compile gcc -c a.c -o a.lo` runs the compiler once or twice, among dozens of
// small commands. All of that is one step, named by the file that the makefile asked for.
ToolUse read_libtool(const Invocation& call) {
  const std::string mode = call.operands.value_of("--mode");
  const std::span<const Word> words = call.operands.all();
  const auto command = std::ranges::find_if(words, [&](const Word& each) {
    return !each.text.starts_with('-') && each.text != mode &&
           each.text != call.operands.value_of("--tag");
  });
  if (command == words.end() || (mode != "compile" && mode != "link")) {
    ToolUse use =
        mode == "execute" ? ToolUse{.role = Role::kWrapper} : read_other_program(call, mode);
    use.tool = "libtool";
    return use;
  }
  const std::span<const Word> compiler(command, words.end());
  ToolUse use = read_tool_use(tool_name(command->text).name, compiler, call.cpus);
  if (!use.is_known_tool) {
    use = read_tool_use("cc", compiler, call.cpus);
  }
  if (use.is_output_a_guess && use.output.ends_with(".o")) {
    use.output.insert(use.output.size() - 1, "l");
  }
  // A cache in the command is noticed when libtool starts it.
  use.is_cache = false;
  use.remote_launcher.clear();
  return use;
}

}  // namespace

std::optional<ToolUse> read_autotools(const Invocation& call) {
  if (call.is_any({"script:configure", "script:configure.py", "script:configure.sh",
                   "script:Configure", "script:Makefile.PL"})) {
    return configure_step("configure", "configure");
  }
  if (call.is_any({"script:config.status", "script:autoreconf*", "script:autoconf",
                   "script:autoheader", "script:automake*", "script:aclocal*",
                   "script:libtoolize"})) {
    const std::string_view name = std::string_view(call.tool).substr(call.tool.find(':') + 1);
    return configure_step(name, name);
  }
  if (call.is_any({"script:libtool"})) {
    return read_libtool(call);
  }
  if (call.is_any({"script:test-driver", "script:tap-driver.sh"})) {
    ToolUse use = test_step(call.operands.value_of("--test-name"));
    use.is_name_local = true;
    return use;
  }
  return std::nullopt;
}

}  // namespace phaseprof
