// The rows that say how a build's steps depend on each other, through the files that they used.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "model/ids.h"
#include "model/measures.h"

namespace phaseprof {

// A file that some step read or wrote. A file that was renamed has the path that it ended up with.
struct PathRow {
  static constexpr std::string_view kTable = "paths";
  PathId id{};
  std::string path;  // Absolute, and without symbolic links.

  auto fields() { return std::tie(id, path); }
};

// One step read a file that another step wrote. There is one row for each such pair of steps. If
// the step read several of the other's files, the row describes the one that was complete last.
struct EdgeRow {
  static constexpr std::string_view kTable = "edges";
  StepId step_id{};
  StepId needs_id{};
  // When the file was complete. That may be well before the step that wrote it ended.
  Nanos ready{};
  std::optional<PathId> path_id;
  Measure early_ns;  // As in StepRow, for `ready`.

  auto fields() { return std::tie(step_id, needs_id, ready, path_id, early_ns); }
};

// All the files that one step used. Executing a file counts as reading it.
struct StepFilesRow {
  static constexpr std::string_view kTable = "step_files";
  StepId step_id{};
  std::vector<PathId> reads;
  std::vector<PathId> writes;

  auto fields() { return std::tie(step_id, reads, writes); }
};

}  // namespace phaseprof
