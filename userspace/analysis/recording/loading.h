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
  bool subjects = false;  // Of the samples.
  // If there are more subjects than this, none is read, and the recording gains a warning.
  int64_t max_subjects = INT64_MAX;
  // The programs are read anyway if there are no more processes than this.
  int64_t few_processes = -1;
  bool phases = true;       // They are read only with the programs, and always with their samples.
  bool edges = true;        // With the paths that they name.
  bool step_files = false;  // Every file that each step read and wrote, with their paths.
  // Reads the stacks of long waits in place of the samples. Each row of `off_cpu` is then the
  // group of samples at the same position, and its count is in microseconds.
  bool off_cpu = false;
  // Keeps each sample's row too, at the same position as its time. It needs `sample_times`.
  bool sample_rows = false;
  // The view still has something to show of a kept build whose windows have been deleted.
  bool outlives_windows = false;
};

// More would make a summary take seconds. A sample of a compiler adds about 1.6 subjects.
inline constexpr int64_t kMaxSummarySubjects = 1'000'000;

// All but the subjects, which only the views of causes need.
inline constexpr Parts kAllParts = {true, true, true, true, true};

// `name` is for messages.
Recording load_recording(int descriptor, const std::string& name, Parts parts = {});
// The file may also be what libphaseprof-instrument left.
Recording load_recording(const std::string& path, Parts parts = {});

}  // namespace phaseprof
