#pragma once

#include "analysis/recording/loading.h"
#include "analysis/recording/selection.h"

namespace phaseprof {

// All that is needed to read the selection back with selected_rows().
inline constexpr auto kPartsToCopy = [] {
  Parts parts = kAllParts;
  parts.subjects = parts.step_files = parts.sample_rows = parts.outlives_windows = true;
  return parts;
}();

// The rows of a recording that holds the selection, and no name or path that is not part of it.
// The selection must have whole programs.
Rows selected_rows(const Selection& selection, bool is_filtered);

}  // namespace phaseprof
