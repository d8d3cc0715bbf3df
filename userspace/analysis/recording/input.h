// Reads what a command is given: one recording, or the service's state directory. Of that it reads
// one build, or the windows of a range of time.
//
// A directory can hold far more than fits in memory, so there are two ways to read. sum_input()
// passes on one piece at a time, and suits any view that adds things up. load_input() makes one
// recording, for views that list things, and leaves out the oldest windows if it must.
#pragma once

#include <functional>
#include <string>

#include "analysis/recording/loading.h"
#include "analysis/recording/selection.h"
#include "analysis/recording/window_folder.h"

namespace phaseprof {

struct Input {
  static constexpr int64_t kUsualMaxMemoryBytes = 500'000'000;

  std::string file;
  TimeRange range;
  Filter filter;
  int64_t max_memory_bytes = kUsualMaxMemoryBytes;  // For reading a directory and showing it.
  // Called for each window that is left out. An unreadable window is a warning, not an error.
  std::function<void(std::string_view)> warn;
  std::optional<std::string> build;  // An id, or "last" for the newest in the range and filter.
};

// The filter is not applied, but the programs are read if there is one.
Recording load_input(const Input& input, Parts parts = {});

// Either function may be empty. With a single recording, each is called once, with all of it.
struct PieceReaders {
  // Gets each window: its samples, steps and counters. All windows' samples have the same period.
  std::function<void(const Selection&)> add_window;
  // Gets each process once, with all its execs and phases, whatever windows it spans.
  std::function<void(const Selection&)> add_processes;
};

// Applies the filter, and throws if it matches nothing.
void sum_input(const Input& input, Parts parts, const PieceReaders& readers);

// False if one build is chosen, since that is read as a single recording.
bool is_state_directory(const Input& input);

}  // namespace phaseprof
