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
  // A step is named after its program with the highest role, and roles are listed lowest first.
  enum class Role : uint8_t {
    kWrapper,  // Only starts another program: `sh -c`, env, nice.
    kChore,    // Bookkeeping, or a question such as --version.
    kDriver,   // A build driver, such as make, which runs steps.
    kOther,
    kToolchain,
  };

  static constexpr int kUnlimitedSlots = std::numeric_limits<int>::max();

  Role role = Role::kOther;
  std::string tool;  // For ccache and the like, this is the compiler that they run.
  StepKind kind = StepKind::kOther;
  // Paths are as they were written.
  std::string output;
  std::string source;
  std::vector<std::string> inputs;
  std::string name;  // Names a step whose output path says little: a crate or a package.
  std::string first_operand;
  // It is a compiler, a linker or the like, or a cache in front of one, whatever it is asked to do.
  bool is_known_tool = false;
  bool only_preprocesses = false;
  bool only_amends_output = false;  // It adds to an earlier tool's output, as ranlib does.
  bool is_named_by_driver = false;  // It writes a temporary file; the driver's `output` names it.
  bool is_cache = false;
  bool sends_work_away = false;
  std::string server;  // What users call it, if it is a build tool's server: "Bazel server".

  // The rest is about a driver.
  int slots = 0;                     // How many steps it runs at once, or 0 if that is unknown.
  bool runs_only_steps = false;      // Every command that it runs is a step, even `echo`.
  bool may_change_directory = true;  // As with `make -C`. It then runs every command there.
};

// `tool` is the executable's name, and `cpus` is how many CPUs it may use. If `words` is empty, as
// for a program that was already running, the result depends on the name alone.
ToolUse read_tool_use(const std::string& tool, std::span<const Word> words, int cpus);

// Whether it is a build driver or a part of a toolchain, and not a test or a script.
bool is_build_tool(const std::string& tool);

}  // namespace phaseprof
