// Which steps read a file, and which would run again if it changed.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string_view>
#include <vector>

#include "analysis/recording/recording.h"

namespace phaseprof {

struct Rebuild {
  std::vector<const StepRow*> readers;
  // The readers, then the steps that need their outputs, and so on.
  std::vector<const StepRow*> steps;
  double cpu_seconds = 0;  // Of `steps`.
};

// The recording must have been loaded with Parts::step_files, and must outlive this.
class RebuildFinder {
 public:
  explicit RebuildFinder(const Recording& recording);

  // False if the recording does not say which files its steps read.
  bool is_measured() const { return is_measured_; }
  // `path` is a real path. The result is empty if no step read it. A configure script that only
  // probed the file is not counted, as it does not run again when the file changes.
  Rebuild rebuild_for(std::string_view path) const;
  // The real paths of the files that were read and that `name` may stand for: the path itself, or
  // else all that end with it, as /src/lib/a.h does with `lib/a.h`.
  std::vector<std::string_view> paths_named(std::string_view name) const;

 private:
  const std::vector<StepRow>& steps_;
  bool is_measured_;
  // These hold positions in `steps_`.
  absl::flat_hash_map<std::string_view, std::vector<uint32_t>> readers_;
  std::vector<std::vector<uint32_t>> dependents_;
};

}  // namespace phaseprof
