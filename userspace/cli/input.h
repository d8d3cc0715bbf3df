#pragma once

#include <string>

#include "analysis/recording/selection.h"
#include "analysis/recording/window_folder.h"
#include "cli/messages.h"

namespace phaseprof {

// A recording, or the service's state directory, and the part of it that is wanted.
struct Input {
  std::string file;
  TimeRange range;
  Filter filter;
};

// A filter needs the programs, whatever `parts` says.
inline Recording load(const Input& input, Parts parts = {}) {
  parts.programs = parts.programs || !input.filter.is_empty();
  return load_recording_or_windows(input.file, input.range, parts, say);
}

}  // namespace phaseprof
