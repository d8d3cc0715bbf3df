#pragma once

#include <array>
#include <string>
#include <vector>

#include "model/rows.h"

namespace phaseprof {

// A tool ran, but none of its files has the function that a preset's marker names.
struct UnmatchedMarker {
  std::string tool;
  std::string preset;
  std::string marker;
};

// What a pipeline has learned since its last batch. Times count from the pipeline's start.
struct Batch {
  Rows rows;  // The rows that are complete.
  // Used only for the service's windows: provisional rows for the processes that were active and
  // are still running, with their execs and open phases, and for the open builds. With these added,
  // a window's batches so far form a consistent recording.
  Rows open;
  std::vector<CounterRow> totals;  // Counters since the pipeline's start, such as lost samples.
  std::array<int64_t, kStackOutcomeNames.size()> samples_by_outcome{};
  std::vector<UnmatchedMarker> unmatched;
  Nanos until{};
  bool ends_window = false;     // Later batches repeat any stack rows that they use.
  bool forgets_frames = false;  // Later batches also repeat frame, name and file rows.
};

}  // namespace phaseprof
