// The helpers of the Linux kernel's build system, which U-Boot and BusyBox use too.
#include "steps/program_reader.h"

namespace phaseprof {

std::optional<ToolUse> read_kbuild(const Invocation& call) {
  if (call.is_any({"conf"}) && call.operands.has("--*config*")) {
    const auto mode = std::ranges::find_if(call.operands.all(), [](const Word& each) {
      return matches_glob("--*config*", each.text);
    });
    return configure_step("kconfig", mode->text.substr(2, mode->text.find('=') - 2));
  }
  // It rewrites the list of headers after another tool has made the recipe's output.
  if (call.is_any({"fixdep"})) {
    return ToolUse{.role = Role::kChore};
  }
  return std::nullopt;
}

}  // namespace phaseprof
