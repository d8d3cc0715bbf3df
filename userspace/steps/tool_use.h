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
  bool only_preprocesses = false;
  bool is_cache = false;
  bool sends_work_away = false;
  int slots = 0;  // A driver's.
};

// `tool` is the name of its executable, and `cpus` how many it may use. Without words, as for a
// program that was already running, it goes by the name alone.
ToolUse read_tool_use(const std::string& tool, std::span<const Word> words, int cpus);

}  // namespace phaseprof
