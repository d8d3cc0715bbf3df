// The service's state directory. A window's files are named by when it began, in UTC.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/recording/loading.h"

namespace phaseprof {

// Since the Unix epoch.
struct TimeRange {
  std::optional<Nanos> since;
  std::optional<Nanos> until;
  std::optional<uint64_t> max_bytes;  // Of files. The oldest windows past it are left out.
};

struct WindowFile {
  std::string path;
  Nanos start{};
  bool is_recording = false;  // Else folded stacks.
};

// Without an extension.
std::string window_name(Nanos start);
// The oldest first. Nothing else in the directory is listed.
std::vector<WindowFile> list_windows(const std::string& directory);

// Of a directory, it merges every window that overlaps the range. One that cannot be read is
// left out, with a warning.
Recording load_recording_or_windows(const std::string& path, const TimeRange& range, Parts parts,
                                    const std::function<void(std::string_view)>& warn);

}  // namespace phaseprof
