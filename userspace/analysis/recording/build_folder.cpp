#include "analysis/recording/build_folder.h"

#include <absl/strings/ascii.h>
#include <absl/time/time.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <ranges>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"

namespace phaseprof {
namespace {

constexpr std::string_view kBuildIdShape = "00000000-000000-000000";

bool has_all_words(const KeptBuild& build, const std::string& search) {
  std::string text = fmt::format("{} {} {} {} {}", build.id, build.directory, build.driver,
                                 build.user, build.outcome());
  for (const auto& [label, value] : build.owner) {
    text += fmt::format(" {}={}", label, value);
  }
  absl::AsciiStrToLower(&text);
  const std::string words = absl::AsciiStrToLower(search);
  return std::ranges::all_of(split(words, ' '), [&text](std::string_view word) {
    return text.find(word) != std::string::npos;
  });
}

bool is_asked_for(const KeptBuild& build, const BuildQuery& query) {
  const Nanos start(build.start_unix_ns);
  return start + build.wall >= query.range.since &&
         start < query.range.until.value_or(Nanos::max()) &&
         std::ranges::all_of(query.owners, [&build](const std::string& wanted) {
           const size_t equals = wanted.find('=');
           const std::string value = build.label(wanted.substr(0, equals));
           return !value.empty() && matches_glob(wanted.substr(equals + 1), value);
         });
}

}  // namespace

std::string make_build_id(Nanos start, std::string_view salt) {
  return fmt::format(
      "{}-{:06x}",
      absl::FormatTime("%Y%m%d-%H%M%S", absl::FromUnixNanos(start.count()), absl::UTCTimeZone()),
      std::hash<std::string_view>()(salt) & 0xffffff);
}

bool is_build_id(const std::string& text) {
  return std::ranges::equal(text, kBuildIdShape, [](unsigned char given, char shape) {
    return shape == '-' ? given == '-' : std::isxdigit(given) != 0;
  });
}

std::string day_of_build(const std::string& id) {
  return fmt::format("{}-{}-{}", id.substr(0, 4), id.substr(4, 2), id.substr(6, 2));
}

std::string build_path(const std::string& state_directory, const std::string& id) {
  return fmt::format("{}/{}/{}/{}.db", state_directory, kBuildsFolder, day_of_build(id), id);
}

std::vector<BuildDay> list_build_days(const std::string& state_directory) {
  std::vector<BuildDay> days;
  std::error_code failure;
  for (const auto& entry :
       std::filesystem::directory_iterator(state_directory + "/" + kBuildsFolder, failure)) {
    absl::Time start;
    if (absl::ParseTime("%Y-%m-%d", entry.path().filename().string(), &start, nullptr)) {
      days.push_back({entry.path(), Nanos(absl::ToUnixNanos(start))});
    }
  }
  if (failure && failure != std::errc::no_such_file_or_directory) {
    throw unreadable_directory(state_directory, failure);
  }
  std::ranges::sort(days, {}, &BuildDay::start);
  return days;
}

std::vector<KeptBuild> read_builds_of_day(const std::string& day_path) {
  const std::string path = day_path + "/" + kBuildIndexFile;
  const Fd file = open_file(path, O_RDONLY | O_NONBLOCK);
  if (!file && errno != ENOENT) {
    throw system_error("cannot read '" + printable(path) + "'", errno);
  }
  return file ? read_build_index(file.get(), path) : std::vector<KeptBuild>();
}

std::vector<KeptBuild> list_builds(const std::string& state_directory, const BuildQuery& query,
                                   const std::function<void(std::string_view)>& warn) {
  // No build lasts much over a day, so one of the day before may reach into the range.
  constexpr Nanos kLongestReach = std::chrono::hours(72);
  const std::vector<BuildDay> days = list_build_days(state_directory);
  std::vector<KeptBuild> builds;
  // Room that is never used costs only addresses, while growing a long list takes much of the time.
  constexpr size_t kManyBuilds = 250'000;
  builds.reserve(std::min(query.limit, kManyBuilds));
  for (const BuildDay& day : std::views::reverse(days)) {
    if (builds.size() >= query.limit || day.start + kLongestReach < query.range.since) {
      break;
    }
    try {
      std::vector<KeptBuild> own = day.start < query.range.until.value_or(Nanos::max())
                                       ? read_builds_of_day(day.path)
                                       : std::vector<KeptBuild>();
      if (!std::ranges::is_sorted(own, {}, &KeptBuild::start_unix_ns)) {
        std::ranges::stable_sort(own, {}, &KeptBuild::start_unix_ns);
      }
      for (KeptBuild& build : std::views::reverse(own)) {
        if (builds.size() < query.limit && is_build_id(build.id) && is_asked_for(build, query) &&
            (query.search.empty() || has_all_words(build, query.search))) {
          builds.push_back(std::move(build));
        }
      }
    } catch (const Error& error) {
      warn(std::string("warning: a day's builds are left out: ") + error.what());
    }
  }
  return builds;
}

}  // namespace phaseprof
