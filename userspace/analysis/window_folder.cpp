#include "analysis/window_folder.h"

#include <absl/time/time.h>

#include <algorithm>
#include <filesystem>

#include "analysis/merger.h"
#include "base/error.h"
#include "base/text.h"
#include "model/keys.h"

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

Recording load_recording_or_windows(const std::string& path, const TimeRange& range,
                                    const std::function<void(std::string_view)>& warn) {
  if (std::error_code failure; !std::filesystem::is_directory(path, failure)) {
    Recording recording = load_recording(path);
    if (range.since || range.until) {
      throw Error("--since and --until choose among the service's windows",
                  "give its state directory");
    }
    return recording;
  }
  Merger merger;
  bool has_any = false;
  for (const WindowFile& file : recordings_in(path, range)) {
    try {
      const Recording window = load_recording(file.path);
      if (file.start + Nanos(window.counter(counter::kWallNs).value_or(0)) > range.since) {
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
