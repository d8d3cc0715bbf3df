#include "analysis/recording/window_folder.h"

#include <absl/time/time.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"

namespace phaseprof {
namespace {

constexpr const char* kNameFormat = "%Y-%m-%dT%H-%M-%E3SZ";

}  // namespace

std::string window_name(Nanos start) {
  return absl::FormatTime(kNameFormat, absl::FromUnixNanos(start.count()), absl::UTCTimeZone());
}

Error unreadable_directory(const std::string& directory, std::error_code failure) {
  const std::string action = "cannot read '" + printable(directory) + "'";
  return failure == std::errc::permission_denied
             ? Error(action + ": " + failure.message(), "join the phaseprof group, or use sudo")
             : system_error(action, failure.value());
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
  if (failure) {
    throw unreadable_directory(directory, failure);
  }
  std::ranges::sort(files, {}, &WindowFile::path);
  return files;
}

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

}  // namespace phaseprof
