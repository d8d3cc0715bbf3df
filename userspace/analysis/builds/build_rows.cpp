#include "analysis/builds/build_rows.h"

#include <algorithm>

#include "model/keys.h"

namespace phaseprof {

bool BuildRows::has_graph() const {
  return std::ranges::any_of(steps,
                             [](const StepRow* step) { return step->files_read.has_value(); });
}

std::optional<BuildRows> build_rows_of(const Selection& selection) {
  const Recording& recording = selection.recording();
  const Rows& rows = recording.rows();
  const std::vector<const StepRow*>& steps = selection.steps();
  const bool is_command = recording.counter(counter::kExitStatus).has_value();
  const bool has_build_tool = is_command && !(rows.drivers.empty() && rows.daemons.empty());
  if ((steps.empty() && !has_build_tool) || !recording.fact(fact::kRun).empty() ||
      !recording.fact(fact::kFiltered).empty() || steps.size() != rows.steps.size()) {
    return std::nullopt;
  }
  // A recorded command was building from its start to its end. For any other target, only the time
  // from the first step to the last is known to be the build.
  Interval whole =
      is_command ? Interval{Nanos(), recording.wall()} : Interval{steps[0]->start(), steps[0]->end};
  for (const StepRow* step : steps) {
    whole = {std::min(whole.start, step->start()), std::max(whole.end, step->end)};
  }
  return BuildRows{
      .steps = steps,
      .edges = rows.edges,
      .paths = rows.paths,
      .drivers = rows.drivers,
      .daemons = rows.daemons,
      .whole = whole,
      .slots = recording.counter(counter::kSlots),
      .cores = recording.usable_cpus(),
      .rss_outside_steps_bytes = recording.counter(counter::kRssOutsideStepsBytes).value_or(0),
      .knows_drivers = recording.has_measured(DriverRow::kTable)};
}

}  // namespace phaseprof
