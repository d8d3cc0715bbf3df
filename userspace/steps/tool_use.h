// What a command line says about the work that it starts.
#pragma once

#include <limits>
#include <span>
#include <string>
#include <vector>

#include "model/build_rows.h"
#include "steps/words.h"

namespace phaseprof {

struct ToolUse {
  // In rising order of their right to name a step.
  enum class Role : uint8_t {
    kWrapper,  // A shell's one command line, env, nice: only there to start something else.
    kChore,    // Bookkeeping, or a question such as --version.
    kDriver,   // It asks for steps.
    kOther,
    kToolchain,
  };

  static constexpr int kUnlimitedSlots = std::numeric_limits<int>::max();

  Role role = Role::kOther;
  std::string tool;  // Behind ccache, the compiler.
  StepKind kind = StepKind::kOther;
  // Paths are as they were written.
  std::string output;
  std::string source;
  std::vector<std::string> inputs;
  std::string name;  // For what has no telling output: a crate or a package.
  std::string first_operand;
  // It is a compiler, a linker or the like, or a cache in front of one, whatever it is asked to do.
  bool is_known_tool = false;
  bool only_preprocesses = false;
  bool only_amends_output = false;  // It adds to an earlier tool's output, as ranlib does.
  bool is_named_by_driver = false;  // It writes a temporary file; the driver's `output` names it.
  bool is_cache = false;
  bool sends_work_away = false;

  // The rest is about a driver.
  int slots = 0;                     // How many steps it runs at once, or 0 if that is unknown.
  bool runs_only_steps = false;      // Every command that it runs is a step, even `echo`.
  bool may_change_directory = true;  // As with `make -C`. It then runs every command there.
};

// `tool` is the name of its executable, and `cpus` how many it may use. Without words, as for a
// program that was already running, it goes by the name alone.
ToolUse read_tool_use(const std::string& tool, std::span<const Word> words, int cpus);

// Whether it is a build driver or a part of a toolchain, and not a test or a script.
bool is_build_tool(const std::string& tool);

}  // namespace phaseprof
