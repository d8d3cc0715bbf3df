#include "analysis/recording/window_folder.h"

#include <absl/time/time.h>

#include <algorithm>
#include <filesystem>

#include "analysis/recording/merger.h"
#include "base/error.h"
#include "base/text.h"

namespace phaseprof {
namespace {

constexpr const char* kNameFormat = "%Y-%m-%dT%H-%M-%E3SZ";

std::vector<WindowFile> recordings_in(const std::string& directory, const TimeRange& range) {
  std::vector<WindowFile> files = list_windows(directory);
  std::erase_if(files, [&range](const WindowFile& file) {
    return !file.is_recording || file.start >= range.until.value_or(Nanos::max());
  });
  // Of those that began before the range, only the last can reach into it.
  const auto later =
      std::ranges::upper_bound(files, range.since.value_or(Nanos::min()), {}, &WindowFile::start);
  files.erase(files.begin(), later == files.begin() ? later : later - 1);
  return files;
}

size_t drop_oldest_past(uint64_t max_bytes, std::vector<WindowFile>& files) {
  uint64_t bytes = 0;
  const auto too_many = std::find_if(files.rbegin(), files.rend(), [&](const WindowFile& file) {
    std::error_code failure;
    const uint64_t size = std::filesystem::file_size(file.path, failure);
    return (bytes += failure ? 0 : size) > max_bytes;
  });
  const size_t dropped = files.rend() - too_many;
  files.erase(files.begin(), too_many.base());
  return dropped;
}

}  // namespace

std::string window_name(Nanos start) {
  return absl::FormatTime(kNameFormat, absl::FromUnixNanos(start.count()), absl::UTCTimeZone());
}

std::vector<WindowFile> list_windows(const std::string& directory) {
  std::vector<WindowFile> files;
  std::error_code failure;
  for (const auto& entry : std::filesystem::directory_iterator(directory, failure)) {
    const std::filesystem::path& path = entry.path();
    absl::Time start;
    if ((path.extension() == ".db" || path.extension() == ".folded") &&
        absl::ParseTime(kNameFormat, path.stem().string(), &start, nullptr)) {
      files.push_back({path, Nanos(absl::ToUnixNanos(start)), path.extension() == ".db"});
    }
  }
  if (failure == std::errc::permission_denied) {
    throw Error("cannot read '" + printable(directory) + "': " + failure.message(),
                "join the phaseprof group, or use sudo");
  }
  if (failure) {
    throw system_error("cannot read '" + printable(directory) + "'", failure.value());
  }
  std::ranges::sort(files, {}, &WindowFile::path);
  return files;
}

Recording load_recording_or_windows(const std::string& path, const TimeRange& range, Parts parts,
                                    const std::function<void(std::string_view)>& warn) {
  if (std::error_code failure; !std::filesystem::is_directory(path, failure)) {
    Recording recording = load_recording(path, parts);
    if (range.since || range.until) {
      throw Error("--since and --until choose among the service's windows",
                  "give its state directory");
    }
    return recording;
  }
  Merger merger;
  bool has_any = false;
  parts.programs = true;
  std::vector<WindowFile> files = recordings_in(path, range);
  if (const size_t dropped = drop_oldest_past(range.max_bytes.value_or(UINT64_MAX), files)) {
    warn("warning: the oldest " + std::to_string(dropped) +
         " windows are left out for their size; choose a shorter time");
  }
  for (const WindowFile& file : files) {
    try {
      const Recording window = load_recording(file.path, parts);
      if (file.start + window.wall() > range.since) {
        merger.add(window);
        has_any = true;
      }
    } catch (const Error& error) {
      warn(std::string("warning: a window is left out: ") + error.what());
    }
  }
  if (!has_any) {
    throw Error("'" + printable(path) + "' has no finished window" +
                    (range.since || range.until ? " in that time" : ""),
                "check the path and the times, or wait for the present window to end");
  }
  return merger.finish();
}

}  // namespace phaseprof
