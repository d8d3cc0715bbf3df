// Where the service keeps its builds, inside its state directory:
//
//   builds/2026-01-31/index.sqlite               the builds that began on that day, in UTC
//   builds/2026-01-31/20260131-140000-9f3c2a.db  one of them, as a recording without samples
//
// An id begins with the build's start, so a build is found without reading any index.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/recording/window_folder.h"
#include "store/build_index.h"

namespace phaseprof {

inline constexpr const char* kBuildsFolder = "builds";
inline constexpr const char* kBuildIndexFile = "index.sqlite";

// `salt` tells apart the builds that began in the same second.
std::string make_build_id(Nanos start, std::string_view salt);
bool is_build_id(const std::string& text);
// The name of the folder of a valid id, such as "2026-01-31".
std::string day_of_build(const std::string& id);
std::string build_path(const std::string& state_directory, const std::string& id);

struct BuildDay {
  std::string path;
  Nanos start{};
};

// The oldest first.
std::vector<BuildDay> list_build_days(const std::string& state_directory);
// Empty if the day has no index yet. Throws if it is damaged.
std::vector<KeptBuild> read_builds_of_day(const std::string& day_path);

struct BuildQuery {
  TimeRange range;                  // A build must overlap it.
  std::vector<std::string> owners;  // Each is LABEL=GLOB, with labels as in KeptBuild::label().
  size_t limit = SIZE_MAX;
  // Each of these words must be in its id, directory, driver, user, owner or outcome, in any case.
  std::string search;
};

// The newest first. A damaged index is a warning, and its builds are left out.
std::vector<KeptBuild> list_builds(const std::string& state_directory, const BuildQuery& query,
                                   const std::function<void(std::string_view)>& warn);

}  // namespace phaseprof
