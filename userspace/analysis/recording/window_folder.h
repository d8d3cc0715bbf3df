// The service's state directory. A window's files are named by when it began, in UTC.
#pragma once

#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "base/clock.h"
#include "base/error.h"

namespace phaseprof {

// Since the Unix epoch.
struct TimeRange {
  std::optional<Nanos> since;
  std::optional<Nanos> until;
};

struct WindowFile {
  std::string path;
  Nanos start{};
  bool is_recording = false;  // If false, the file holds folded stacks.
};

Error unreadable_directory(const std::string& directory, std::error_code failure);

// Without an extension.
std::string window_name(Nanos start);
// The oldest first. Nothing else in the directory is listed.
std::vector<WindowFile> list_windows(const std::string& directory);

// The recordings that may overlap the range, the oldest first.
std::vector<WindowFile> recordings_in(const std::string& directory, const TimeRange& range);

}  // namespace phaseprof
