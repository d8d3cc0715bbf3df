#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "analysis/stacks/stack_tally.h"
#include "base/error.h"
#include "base/exit_status.h"
#include "base/output_file.h"
#include "base/text.h"
#include "cli/caller.h"
#include "cli/commands.h"
#include "cli/table_format.h"
#include "exporters/flame_graph/flame_graph.h"
#include "exporters/views/diff_view.h"
#include "model/keys.h"

namespace phaseprof {
namespace {

std::vector<std::string> recordings_at(const std::string& path) {
  std::error_code failure;
  if (!std::filesystem::is_directory(path, failure)) {
    return {path};
  }
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator(path, failure)) {
    if (entry.path().extension() == ".db") {
      paths.push_back(entry.path());
    }
  }
  if (failure) {
    throw system_error("cannot read '" + printable(path) + "'", failure.value());
  }
  if (paths.empty()) {
    throw Error("'" + printable(path) + "' holds no recording", "their names must end in .db");
  }
  std::ranges::sort(paths);
  return paths;
}

Selection select(const Recording& recording, const Filter& filter, const std::string& path) {
  try {
    return Selection(recording, filter);
  } catch (const Error& error) {
    throw Error(fmt::format("'{}': {}", printable(path), error.what()));
  }
}

Runs read_side(const DiffArguments& arguments, bool is_base, StackTally& stacks,
               std::vector<std::string>& warnings) {
  // Reading the phases of more processes than this would take seconds.
  constexpr int64_t kFewProcesses = 50'000;
  const Parts parts{.programs = arguments.flame_graph.has_value(),
                    .subjects = true,
                    .few_processes = kFewProcesses,
                    .edges = false};
  Runs runs;
  const std::vector<std::string> paths = recordings_at(is_base ? arguments.base : arguments.now);
  for (const std::string& path : paths) {
    if (arguments.flame_graph) {
      require_different_files(path, *arguments.flame_graph);
    }
    const Recording recording =
        load_input({.file = path, .filter = arguments.filter, .warn = say}, parts);
    if (const int64_t status = recording.counter(counter::kExitStatus).value_or(0); status != 0) {
      warnings.push_back(
          fmt::format("warning: the command of '{}' ended with status {}, so it may lack steps",
                      printable(path), status));
    }
    const Selection selection = select(recording, arguments.filter, path);
    runs.add(selection);
    if (arguments.flame_graph) {
      // Both sides are in microseconds of CPU in an average recording.
      const double weight =
          1e6 * to_seconds(recording.period()) / static_cast<double>(paths.size());
      stacks.add(label_stacks(selection), weight, is_base);
    }
  }
  return runs;
}

}  // namespace

int run(const DiffArguments& arguments) {
  StackTally stacks;
  std::vector<std::string> warnings;
  const Runs base = read_side(arguments, true, stacks, warnings);
  const Runs now = read_side(arguments, false, stacks, warnings);
  const Comparison comparison = compare(base, now, arguments.floors);
  std::ranges::for_each(warnings, say);
  const std::vector<Change> failures = arguments.fail_above
                                           ? failures_above(comparison, *arguments.fail_above)
                                           : std::vector<Change>();
  if (arguments.flame_graph) {
    OutputFile file(*arguments.flame_graph, sudo_account());
    Sink picture(file.descriptor(), file.path());
    write_differential_flame_graph(stacks.finish(), picture);
    picture.flush();
    file.publish();
  }
  Sink out(STDOUT_FILENO, "standard output");
  write_diff(comparison, failures, table_format(arguments.format), arguments.limit, out);
  out.flush();
  if (!failures.empty()) {
    say(fmt::format(
        "the {} grew by more than {}%{}", failures.front().name, *arguments.fail_above,
        failures.size() > 1 ? fmt::format(", as did {} more", failures.size() - 1) : ""));
  }
  return failures.empty() ? 0 : kStatusFailure;
}

}  // namespace phaseprof
