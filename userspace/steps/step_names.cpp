#include "steps/step_names.h"

#include <fmt/format.h>

#include "base/text.h"
#include "steps/program_reader.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxNameCharacters = 1000;
constexpr size_t kMaxCommandNameCharacters = 80;

bool is_inside(const std::string& directory, std::string_view path) {
  return !directory.empty() && path.starts_with(directory) &&
         path.substr(directory.size()).starts_with('/');
}

std::string shown_text(std::string_view text) {
  return shorten(printable(text), kMaxNameCharacters);
}

bool is_by_product(std::string_view path) {
  return matches_any(base_name(path),
                     {".*", "*.d", "*.dep", "*.log", "*.tmp", "*.lock", "*.stamp"});
}

// How well a file that the step left behind would name it. A file with rank 0 never does.
int rank_as_output(const Candidate& candidate, const ToolUse& use, const std::string& guess,
                   const std::string& path) {
  const std::string_view file = base_name(path);
  if (matches_any(path, {"*/__pycache__/*", "*/.cache/*", "*/.ccache/*", "*/.git/*"})) {
    return 0;
  }
  const bool is_named = is_inside(guess, path) || (!guess.empty() && base_name(guess) == file) ||
                        std::ranges::any_of(use.inputs, [&](const std::string& operand) {
                          return base_name(operand) == file;
                        });
  if (!is_named && !is_inside(candidate.build->directory, path) &&
      !is_inside(candidate.directory, path)) {
    return 0;
  }
  return 1 + (is_by_product(path) ? 0 : 2) + (is_named ? 1 : 0);
}

std::string best_written_file(const Candidate& candidate, const ToolUse& use,
                              const std::string& guess) {
  std::string best;
  int best_rank = 0;
  for (const std::string& path : candidate.written.paths()) {
    if (const int rank = rank_as_output(candidate, use, guess, path); rank > best_rank) {
      best = path;
      best_rank = rank;
    }
  }
  return best;
}

// Temporary files are left out, because their names differ from run to run.
std::string command_as_name(const Build& build, const ToolUse& use) {
  std::string name;
  for (const std::string& word : use.first_words) {
    const std::string text = name.empty() ? std::string(base_name(word)) : shown_path(build, word);
    if (text.find("/tmp/") == std::string::npos && !text.empty()) {
      name += (name.empty() ? "" : " ") + text;
    }
  }
  return shorten(printable(name.empty() ? use.tool : name), kMaxCommandNameCharacters);
}

}  // namespace

std::string shown_path(const Build& build, const std::string& path) {
  // Bazel runs each action in .../sandbox/linux-sandbox/NUMBER/execroot/WORKSPACE.
  constexpr std::string_view kExecRoot = "/execroot/";
  if (const size_t root = path.rfind(kExecRoot); root != std::string::npos) {
    const size_t slash = path.find('/', root + kExecRoot.size());
    return slash == std::string::npos ? "" : shown_text(path.substr(slash + 1));
  }
  if (path == build.directory) {
    return {};
  }
  return shown_text(is_inside(build.directory, path) ? path.substr(build.directory.size() + 1)
                                                     : path);
}

std::string output_of(const Candidate& candidate, const ToolUse& use) {
  const bool has_own = use.role == Role::kToolchain && !use.output.empty();
  std::string stated =
      has_own ? absolute_path(candidate.directory, use.output) : candidate.other_output;
  const WrittenFiles& written = candidate.written;
  std::string last = written.last_name_of(stated);
  const bool is_certain = (has_own && !use.is_output_a_guess) || written.paths().contains(last) ||
                          written.paths().size() >= WrittenFiles::kMaxPaths;
  if (!last.empty() && is_certain) {
    // A recipe may end by noting what it did, as kbuild's do in .NAME.cmd.
    const std::string better = !has_own && base_name(last).starts_with('.')
                                   ? best_written_file(candidate, use, stated)
                                   : "";
    return better.empty() || is_by_product(better) ? last : better;
  }
  // A step that fails often deletes its output, and leaves only by-products.
  if (!stated.empty() && candidate.row.wait_status != 0) {
    return stated;
  }
  const std::string best = best_written_file(candidate, use, stated);
  // A program that the step built, ran and deleted again is a better name than none, unless it was
  // a temporary file.
  const bool is_temporary = last.empty() && !has_own;
  return !best.empty() || is_temporary ? best : stated;
}

std::string name_of(const Candidate& candidate, const ToolUse& use, const std::string& output,
                    bool keeps_commands) {
  const Build& build = *candidate.build;
  const bool is_shell_call = candidate.errand == DriverRun::Errand::kShellCall;
  std::string name = shown_text(use.name);
  bool is_local = use.is_name_local;
  if (name.empty() && use.stage != Stage::kTest && !is_shell_call) {
    name = output.empty() ? "" : shown_path(build, output);
  }
  if (name.empty()) {
    name = keeps_commands ? command_as_name(build, use) : shown_text(use.tool);
    is_local = true;
  }
  if (use.more_outputs > 0) {
    name += fmt::format(" and {} more", use.more_outputs);
  }
  if (is_shell_call) {
    name = fmt::format("$(shell {})", name);
  }
  const std::string place =
      is_local ? shown_path(build, use.place.empty() ? candidate.directory : use.place) : "";
  return place.empty() ? name : fmt::format("{} (in {})", name, place);
}

std::string UniqueNames::claim(const FinishedStep& step) {
  const StepRow& row = step.row;
  if (names_.size() >= kMaxNames) {
    return row.name;
  }
  const std::hash<std::string> hash;
  const FirstUse own{hash(row.tool), hash(row.source), hash(step.build->directory), row.stage};
  const auto [first, is_new] = names_.try_emplace(row.name, own);
  if (is_new) {
    return row.name;
  }
  std::string qualifier = step.qualifier;
  if (qualifier.empty() && row.stage != first->second.stage) {
    qualifier = kStageNames.at(raw(row.stage.value_or(Stage::kBuild)));
  } else if (qualifier.empty() && own.directory != first->second.directory) {
    qualifier = "in " + shown_text(base_name(step.build->directory));
  } else if (qualifier.empty() && own.tool != first->second.tool) {
    qualifier = row.tool;
  } else if (qualifier.empty() && own.source != first->second.source) {
    qualifier = row.source;
  }
  std::string name = qualifier.empty() ? row.name : fmt::format("{} ({})", row.name, qualifier);
  const auto [entry, is_free] = names_.try_emplace(name, own);
  return is_free ? name : fmt::format("{} #{}", name, ++entry->second.uses);
}

}  // namespace phaseprof
