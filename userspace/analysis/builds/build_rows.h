// The rows of one build. The verdict, the critical path and the replay depend on nothing else.
#pragma once

#include <span>

#include "analysis/builds/schedule.h"
#include "analysis/recording/selection.h"

namespace phaseprof {

// It points to rows that must outlive it. Edges and drivers that none of the steps refers to may be
// included, but a driver that is included counts as part of the build.
struct BuildRows {
  StepList steps;  // Sorted by start time.
  std::span<const EdgeRow> edges;
  std::span<const PathRow> paths;
  std::span<const DriverRow> drivers;
  std::span<const DaemonRow> daemons;
  Interval whole;  // From the start of the build to its end. It contains every step.
  Measure slots;   // The build tool's -j, which is used if there are no rows of drivers.
  int64_t cores = 1;
  int64_t rss_outside_steps_bytes = 0;
  // False for a recording from before phaseprof followed build tools. Such a recording cannot say
  // what happened between steps, so that time counts towards the chain.
  bool knows_drivers = true;

  Nanos wall() const { return std::max(whole.end - whole.start, Nanos(1)); }
  // Whether the files that steps read were watched. If not, dependencies can only be inferred.
  bool has_graph() const;
};

// Empty unless the selection has all the steps of one build: a run of `record`, or one that the
// service has kept.
std::optional<BuildRows> build_rows_of(const Selection& selection);

}  // namespace phaseprof
