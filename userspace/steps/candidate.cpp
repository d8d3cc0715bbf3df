#include "steps/candidate.h"

#include <filesystem>

#include "base/text.h"
#include "steps/program_reader.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxNameCharacters = 1000;
// A recipe of shell built-ins that takes less than this only prints or tests something.
constexpr int64_t kLeastShellWorkNs = 50'000'000;

std::string absolute(const std::string& directory, const std::string& path) {
  std::string whole = path.starts_with('/') || directory.empty() ? path : directory + "/" + path;
  if (whole.find("/.") != std::string::npos || whole.find("//") != std::string::npos) {
    whole = std::filesystem::path(whole).lexically_normal().string();
  }
  return whole;
}

std::string shown(const Build& build, const std::string& path) {
  const size_t size = build.directory.size();
  const bool is_inside =
      size > 0 && path.size() > size + 1 && path.starts_with(build.directory) && path[size] == '/';
  return shorten(printable(is_inside ? path.substr(size + 1) : path), kMaxNameCharacters);
}

}  // namespace

void Candidate::consider(const ToolUse& program, const std::string& program_directory) {
  has_chore = has_chore || program.role == Role::kChore;
  if (program.role != Role::kToolchain && program.role != Role::kDriver &&
      !program.output.empty()) {
    other_output = absolute(program_directory, program.output);
  }
  // The last tool of a recipe makes its output, but ranlib only adds to what ar made.
  const bool is_later_tool = program.role == Role::kToolchain && !program.only_amends_output;
  if (!use || program.role > use->role || is_later_tool) {
    use = program;
    directory = program_directory;
  }
}

bool Candidate::is_step() const {
  if (!use || is_container) {
    return false;
  }
  if (is_always_step || use->role >= Role::kOther) {
    return true;
  }
  return use->role != Role::kDriver &&
         (!other_output.empty() || (!has_chore && row.cpu_ns >= kLeastShellWorkNs));
}

FinishedStep Candidate::finish(bool keeps_commands) {
  const bool is_toolchain = use->role == Role::kToolchain;
  FinishedStep step{.row = std::move(row),
                    .command = std::move(command),
                    .output = is_toolchain && !use->output.empty()
                                  ? absolute(directory, use->output)
                                  : other_output,
                    .is_toolchain = is_toolchain,
                    .build = build};
  step.output = written.last_name_of(step.output);
  if (use->is_named_by_driver && !driver_output.empty()) {
    use->name = driver_output;
  }
  for (const std::string& input : use->inputs) {
    step.inputs.push_back(absolute(directory, input));
  }
  StepRow& made = step.row;
  made.tool = use->tool;
  made.kind = use->kind;
  made.wall = made.end - start;
  made.name = shown(*build, use->name.empty() ? step.output : use->name);
  if (made.name.empty()) {
    const bool has_operand = keeps_commands && !use->first_operand.empty();
    made.name = shown(*build, use->tool + (has_operand ? " " + use->first_operand : ""));
  }
  if (!use->source.empty()) {
    made.source = shown(*build, absolute(directory, use->source));
  }
  if (uses_cache && made.wait_status == 0) {
    made.cache = has_compiled ? CacheResult::kMiss : CacheResult::kHit;
  }
  return step;
}

}  // namespace phaseprof
