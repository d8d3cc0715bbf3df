#pragma once

#include "analysis/recording/input.h"

namespace phaseprof {

// Reads the build that `input.build` names, as `record` would have recorded it. It opens only that
// build's windows. Once they are deleted, it gives what the service has kept, if that suits
// `parts`.
Recording load_build(const Input& input, Parts parts);

// Empty if the build's file is gone or damaged.
std::vector<CauseRow> read_kept_causes(const std::string& state_directory, const std::string& id);

}  // namespace phaseprof
