// What a command line says about the work that it starts.
#pragma once

#include <functional>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "model/build_rows.h"
#include "model/driver_rows.h"
#include "steps/target_order.h"
#include "steps/test_names.h"
#include "steps/words.h"

namespace phaseprof {

// Returns the text of one of the target's files, or an empty string if it cannot be read.
using FileReader = std::function<std::string(const std::string& path)>;

// What is known about a program apart from its command line. Any of it may be missing.
struct Surroundings {
  std::string directory;
  std::span<const std::string> environment;  // A few variables only, each as NAME=value.
  double cpu_quota = 0;                      // The CPUs that its cgroups allow, or 0.
  bool is_shell_line = false;                // The words are those of LINE in `sh -c LINE`.
  bool is_output_captured = false;           // See CommandEvent.
  FileReader read_file = [](const std::string&) { return std::string(); };

  // Returns an empty string if the variable is not set.
  std::string_view variable(std::string_view name) const;
};

// How a build driver runs its steps.
struct DriverHabits {
  std::string slots_source;  // Where its number of slots came from, such as "-j" or "default".
  Jobserver jobserver = Jobserver::kNone;
  bool runs_only_steps = false;      // Every command that it runs is a step, even `echo`.
  bool runs_only_tests = false;      // Every command that it runs is a test.
  bool runs_recipes = false;         // It is make, which passes MAKEFLAGS to recipes.
  bool keeps_going = false;          // It starts more recipes after one has failed, as with -k.
  bool may_change_directory = true;  // As with `make -C`. It then runs every command there.
  // If this glob is set, a command in any other directory only probes the system.
  std::string_view step_directories;
  // So does a command with one of these arguments, even if an unknown wrapper runs it.
  std::vector<std::string> probe_arguments;
  std::function<TestNames()> list_tests;           // Set if it runs tests and has a list of them.
  std::function<TargetOrder()> read_target_order;  // Set for the make that orders CMake's targets.
  std::string cmake_target;                        // Set for each sub-make that it starts.
};

struct ToolUse {
  // A step is named after its program with the highest role, and roles are listed lowest first.
  enum class Role : uint8_t {
    kWrapper,  // Only starts another program: `sh -c`, env, nice.
    kChore,    // Bookkeeping, or a question such as --version.
    kUtility,  // A small filter, such as sed. It is a step only if it writes a file or takes long.
    kDriver,   // A build driver, such as make, which runs steps.
    kOther,
    // A compiler, a configure script or a test. It is one step, whatever it runs inside.
    kToolchain,
  };

  static constexpr int kUnlimitedSlots = std::numeric_limits<int>::max();

  Role role = Role::kOther;
  std::string tool;  // For ccache and the like, this is the compiler that they run.
  StepKind kind = StepKind::kOther;
  Stage stage = Stage::kBuild;
  // Paths are as they were written.
  std::string output;
  std::string source;
  std::vector<std::string> inputs;
  std::string name;  // Names a step whose output path says little: a crate, a package or a test.
  std::string qualifier;  // Is added to the name if an earlier step already has that name.
  std::vector<std::string> first_words;  // They name a step that has no output and no `name`.
  int more_outputs = 0;                  // As in `gcc -c a.c b.c`, which has one more.
  bool is_output_a_guess = false;        // No argument states it.
  bool is_name_local = false;            // `name` is unique only within the step's directory.
  std::string place;  // The directory for a local name, if it is not the working directory.
  // It is a compiler, a linker or the like, or a cache in front of one, whatever it is asked to do.
  bool is_known_tool = false;
  bool only_preprocesses = false;
  Measure macros_hash;              // See StepRow.
  bool only_amends_output = false;  // It adds to an earlier tool's output, as ranlib does.
  bool is_named_by_driver = false;  // It writes a temporary file; the driver's `output` names it.
  bool is_cache = false;
  std::string remote_launcher;  // sccache, distcc or icecc, if one of them stands in front.
  std::string server;  // What users call it, if it is a build tool's server: "Bazel server".

  // The rest is about a driver.
  int slots = 0;  // How many steps it runs at once, or 0 if that is unknown.
  DriverHabits habits;
};

// `tool` is the executable's name, and `cpus` is how many CPUs it may use. If `words` is empty, as
// for a program that was already running, the result depends on the name alone.
ToolUse read_tool_use(const std::string& tool, std::span<const Word> words, int cpus,
                      const Surroundings& surroundings = {});

// Whether it is a build driver or a part of a toolchain, and not a test or a script.
bool is_build_tool(const std::string& tool);

// Joins a path to the directory that it is relative to, and removes `.` and `..` from it.
std::string absolute_path(const std::string& directory, const std::string& path);

}  // namespace phaseprof
