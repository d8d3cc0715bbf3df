#include "steps/make_flags.h"
#include "steps/program_reader.h"

namespace phaseprof {

// This is only what make was told. DriverRun corrects it from what make then tells its recipes.
std::optional<ToolUse> read_make(const Invocation& call) {
  if (!call.is_any({"make", "gmake"})) {
    return std::nullopt;
  }
  const MakeFlags given = read_make_flags(call.operands.all());
  if (given.only_asks) {
    return ToolUse{.role = Role::kChore};
  }
  const MakeFlags inherited = read_makeflags_variable(call.surroundings.variable("MAKEFLAGS"));
  ToolUse use = driver_with(
      {{given.jobs, "-j"},
       {inherited.jobs, inherited.has_jobserver ? "jobserver" : "MAKEFLAGS"},
       {1, "default"}},
      {.runs_recipes = true, .keeps_going = given.keeps_going || inherited.keeps_going});
  if (inherited.has_jobserver && !given.jobs) {
    use.habits.jobserver = Jobserver::kShared;
  } else if (use.slots > 1 && use.slots != ToolUse::kUnlimitedSlots) {
    use.habits.jobserver = Jobserver::kOwn;
  }
  const std::string makefile = call.operands.value_of("-f");
  if (makefile == "CMakeFiles/Makefile2") {
    use.habits.read_target_order = [read = call.surroundings.read_file,
                                    path = absolute_path(call.surroundings.directory, makefile)] {
      return TargetOrder(read(path));
    };
  } else if (makefile.ends_with(".dir/build.make")) {
    use.habits.cmake_target = directory_name(makefile);
  }
  return use;
}

}  // namespace phaseprof
