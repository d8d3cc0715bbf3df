// The interface behind which all knowledge of particular programs' command lines lies.
//
// Each file in steps/programs knows one build driver or one family of tools. The file `NAME.cpp`
// defines the function `read_NAME`, and the build finds it by that name. So a new driver is one new
// file, such as steps/programs/redo.cpp:
//
//   #include "steps/program_reader.h"
//
//   namespace phaseprof {
//
//   std::optional<ToolUse> read_redo(const Invocation& call) {
//     if (!call.is_any({"redo"})) {
//       return std::nullopt;
//     }
//     return driver_with({{call.jobs_flag(), "-j"}, {1, "default"}});
//   }
//
//   }  // namespace phaseprof
//
// When an interpreter runs a script, the readers are first asked about the script. Its tool is then
// "script:" and the file's name, as in "script:configure", and its words start at that name.
#pragma once

#include <optional>

#include "steps/operands.h"
#include "steps/tool_use.h"

namespace phaseprof {

using Role = ToolUse::Role;

inline bool matches_any(std::string_view text, std::initializer_list<std::string_view> globs) {
  return matches_any_glob(globs, text);
}

// A program that has started.
struct Invocation {
  std::string tool;             // Its executable's name, without a version or a target prefix.
  std::span<const Word> words;  // Its command line. Empty if it was already running.
  int cpus = 0;                 // How many it may run on.
  const Surroundings& surroundings;
  Operands operands{words};

  bool is_any(std::initializer_list<std::string_view> globs) const {
    return matches_any(tool, globs);
  }
  // The number after `-j` or `--jobs`. Zero gives ToolUse::kUnlimitedSlots.
  std::optional<int> jobs_flag() const;
  // `cpus`, or the cgroup's quota rounded down if that is less.
  int cpus_within_quota() const;
};

// Returns nothing for a program that it does not know. No two readers may know the same program.
// The result's `tool` may be left empty, and is then the invocation's.
using ProgramReader = std::optional<ToolUse>(const Invocation& call);

// One of the places where a driver looks for its number of job slots.
struct SlotsSetting {
  std::optional<int> slots;
  std::string_view source;
};

// A driver whose slots come from the first of the settings that has a number.
ToolUse driver_with(std::initializer_list<SlotsSetting> settings, DriverHabits habits = {});
// A run of a configure script is one step, with all of its probes. Many of those fail by design.
ToolUse configure_step(std::string_view tool, std::string_view name);
ToolUse test_step(std::string name);

bool is_shell_name(std::string_view tool);
// Reads a number of job slots.
std::optional<int> parse_slots(std::string_view text);
// For a program that is a step, though not of a toolchain. It guesses the output from the operands.
// `action` is the name of the Unix command that the program is, or imitates.
ToolUse read_other_program(const Invocation& call, std::string_view action);

}  // namespace phaseprof
