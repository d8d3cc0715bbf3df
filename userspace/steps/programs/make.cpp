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
  return use;
}

}  // namespace phaseprof
