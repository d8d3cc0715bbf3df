#include "steps/candidate.h"

#include "steps/program_reader.h"
#include "steps/step_names.h"

namespace phaseprof {
namespace {

// A recipe of shell built-ins or small filters that takes less than this only prints or tests
// something.
constexpr int64_t kLeastShellWorkNs = 50'000'000;
// A command that takes this long holds up the build, so it is listed whatever it was for.
constexpr Nanos kLongChore = std::chrono::seconds(1);

}  // namespace

void Candidate::consider(const std::shared_ptr<const ToolUse>& started,
                         const std::string& program_directory) {
  const ToolUse& program = *started;
  has_chore = has_chore || program.role == Role::kChore;
  has_driver_inside = has_driver_inside || program.role == Role::kDriver;
  if (program.role != Role::kToolchain && program.role != Role::kDriver &&
      !program.output.empty()) {
    other_output = absolute_path(program_directory, program.output);
  }
  // The last tool of a recipe makes its output, but ranlib only adds to what ar made.
  const bool is_later_tool = program.role == Role::kToolchain && !program.only_amends_output;
  // A chore says less about a recipe than the shell's line does.
  const bool is_lesser = program.role == Role::kChore && use && !use->first_words.empty();
  if (!use || (program.role > use->role && !is_lesser) || is_later_tool) {
    use = started;
    directory = program_directory;
  }
}

bool Candidate::is_step() const {
  if (!use || is_container) {
    return false;
  }
  if (errand != DriverRun::Errand::kStep) {
    return wall() >= kLongChore && !has_driver_inside;
  }
  if ((driver && driver->habits().runs_only_steps) || use->role >= Role::kOther) {
    return true;
  }
  if (use->role == Role::kUtility) {
    return !output_of(*this, *use).empty() || row.cpu_ns >= kLeastShellWorkNs ||
           wall() >= kLongChore;
  }
  return use->role != Role::kDriver &&
         (!other_output.empty() || (!has_chore && row.cpu_ns >= kLeastShellWorkNs));
}

bool Candidate::is_failed_recipe() const {
  return use && driver && driver->habits().runs_recipes && errand == DriverRun::Errand::kStep &&
         row.wait_status.value_or(0) != 0;
}

FinishedStep Candidate::finish(bool keeps_commands) {
  if (use->is_named_by_driver && driver && !driver->output().empty()) {
    auto renamed = std::make_shared<ToolUse>(*use);
    renamed->name = driver->output();
    use = std::move(renamed);
  }
  const ToolUse& named = *use;
  std::string output = output_of(*this, named);
  row.name = name_of(*this, named, output, keeps_commands);
  row.tool = named.tool;
  row.kind = named.kind;
  row.stage = named.stage;
  row.macros_hash = named.macros_hash;
  row.wall = row.end - start;
  if (!named.source.empty()) {
    row.source = shown_path(*build, absolute_path(directory, named.source));
  }
  if (uses_cache && row.wait_status == 0 && row.kind == StepKind::kCompile) {
    row.cache = has_compiled ? CacheResult::kMiss : CacheResult::kHit;
  }
  // The status of a probe is its answer, and not a failure.
  if (errand != DriverRun::Errand::kStep && row.wait_status != 0) {
    row.wait_status.reset();
  }
  FinishedStep step{.row = std::move(row),
                    .command = std::move(command),
                    .output = std::move(output),
                    .qualifier = named.qualifier,
                    .is_toolchain = named.role == Role::kToolchain,
                    .build = build,
                    .driver = driver,
                    .open_build = open_build};
  for (const std::string& input : named.inputs) {
    step.inputs.push_back(absolute_path(directory, input));
  }
  return step;
}

}  // namespace phaseprof
