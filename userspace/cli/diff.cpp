#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <future>

#include "analysis/recording/build_folder.h"
#include "analysis/stacks/stack_tally.h"
#include "base/error.h"
#include "base/exit_status.h"
#include "base/output_file.h"
#include "base/text.h"
#include "cli/caller.h"
#include "cli/commands.h"
#include "cli/table_format.h"
#include "exporters/flame_graph/flame_graph.h"
#include "exporters/page/page.h"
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

// Each side that is the service's state directory takes the next --build.
std::array<Input, 2> sides_of(const DiffArguments& arguments) {
  std::array<Input, 2> sides;
  auto build = arguments.builds.begin();
  for (size_t at = 0; at < sides.size(); ++at) {
    Input& side =
        sides.at(at) = {.file = at == 0 || arguments.now.empty() ? arguments.base : arguments.now,
                        .filter = arguments.filter,
                        .warn = say};
    const bool is_service = is_state_directory(side) && (!list_windows(side.file).empty() ||
                                                         !list_build_days(side.file).empty());
    if (is_service && build == arguments.builds.end()) {
      throw Error(
          fmt::format("'{}' is the service's state directory, and its windows are not builds",
                      printable(side.file)),
          fmt::format("choose builds with --build ID; 'phaseprof report {} builds' lists them",
                      printable(side.file)));
    }
    side.build = is_service ? std::optional(*build++) : std::nullopt;
  }
  if (build != arguments.builds.end()) {
    throw Error("there are more of --build than sides that are the service's state directory",
                "give the state directory, with one --build for each side");
  }
  return sides;
}

Selection select(const Recording& recording, const Filter& filter, const std::string& path) {
  try {
    return Selection(recording, filter);
  } catch (const Error& error) {
    throw Error(fmt::format("'{}': {}", printable(path), error.what()));
  }
}

Runs read_side(const DiffArguments& arguments, Input input, bool is_base, StackTally& stacks,
               std::vector<std::string>& warnings) {
  // Reading the phases of more processes than this would take seconds.
  constexpr int64_t kFewProcesses = 50'000;
  const Parts parts{.programs = arguments.flame_graph.has_value(),
                    .subjects = true,
                    .few_processes = kFewProcesses,
                    .edges = false,
                    .outlives_windows = !arguments.flame_graph};
  Runs runs;
  const std::vector<std::string> paths =
      input.build ? std::vector{input.file} : recordings_at(input.file);
  for (const std::string& path : paths) {
    if (arguments.flame_graph) {
      require_different_files(path, *arguments.flame_graph);
    }
    input.file = path;
    const Recording recording = load_input(input, parts);
    if (const int64_t status = recording.counter(counter::kExitStatus).value_or(0); status != 0) {
      warnings.push_back(
          fmt::format("warning: the command of '{}' ended with status {}, so it may lack steps",
                      printable(input.build.value_or(path)), status));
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

// Of several recordings on a side, the page draws the last by name.
std::string comparison_page(const DiffArguments& arguments, std::array<Input, 2> sides,
                            const Comparison& comparison,
                            const std::vector<std::string>& warnings) {
  for (Input& side : sides) {
    side.file = side.build ? side.file : recordings_at(side.file).back();
    side.warn = [](std::string_view) {};  // They were given when the sides were compared.
  }
  const Recording base = load_input(sides[0], {.edges = false, .outlives_windows = true});
  const Recording now = load_for_page(sides[1]);
  const Selection of_base(base, arguments.filter);
  return page_html(Selection(now, arguments.filter),
                   {.warnings = warnings, .base = PageOptions::Base{&comparison, &of_base}});
}

}  // namespace

int run(const DiffArguments& arguments) {
  StackTally stacks;
  std::vector<std::string> warnings;
  const std::array<Input, 2> sides = sides_of(arguments);
  // The sides are read at once, unless both must add to the stacks.
  std::vector<std::string> new_warnings;
  std::future<Runs> new_side =
      std::async(arguments.flame_graph ? std::launch::deferred : std::launch::async,
                 [&] { return read_side(arguments, sides[1], false, stacks, new_warnings); });
  const Runs base = read_side(arguments, sides[0], true, stacks, warnings);
  const Runs now = new_side.get();
  warnings.insert(warnings.end(), new_warnings.begin(), new_warnings.end());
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
  if (arguments.format == "html") {
    out << comparison_page(arguments, sides, comparison, warnings);
  } else {
    write_diff(comparison, failures, table_format(arguments.format), arguments.limit, out);
  }
  out.flush();
  if (!failures.empty()) {
    say(fmt::format(
        "the {} grew by more than {}%{}", failures.front().name, *arguments.fail_above,
        failures.size() > 1 ? fmt::format(", as did {} more", failures.size() - 1) : ""));
  }
  return failures.empty() ? 0 : kStatusFailure;
}

}  // namespace phaseprof
