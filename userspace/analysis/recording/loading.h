#pragma once

#include <string>

#include "analysis/recording/recording.h"

namespace phaseprof {

// The parts of a recording that a view needs. Leaving parts out makes a large recording load
// faster.
struct Parts {
  // Processes, execs and phases. They are read anyway if the recording lacks their totals.
  bool programs = true;
  bool samples = true;
  bool sample_times = false;
  bool commands = false;
  bool busy_intervals = false;
  bool phases = true;  // They are read only with the programs, and always with their samples.
};

inline constexpr Parts kAllParts = {true, true, true, true, true};

// `name` is for messages.
Recording load_recording(int descriptor, const std::string& name, Parts parts = {});
// The file may also be what libphaseprof-instrument left.
Recording load_recording(const std::string& path, Parts parts = {});

}  // namespace phaseprof
