#pragma once

#include <array>
#include <string>
#include <vector>

#include "model/rows.h"

namespace phaseprof {

// A tool ran in which a preset marker's function was nowhere to be found.
struct UnmatchedMarker {
  std::string tool;
  std::string preset;
  std::string marker;
};

// What a pipeline has learned since its last batch. Times count from the pipeline's start.
struct Batch {
  Rows rows;  // What has become complete.
  // Only with windows: the processes that were active and go on, each with its exec and its open
  // phases, as they stand so far. With these, the batches of a window up to any point fit together.
  Rows open;
  std::vector<CounterRow> totals;  // Of losses and the like, since the start.
  std::array<int64_t, kStackOutcomeNames.size()> samples_by_outcome{};
  std::vector<UnmatchedMarker> unmatched;
  Nanos until{};
  bool ends_window = false;     // Stacks are then given anew.
  bool forgets_frames = false;  // So are frames, names and files.
};

}  // namespace phaseprof
