// Follows builds from window to window, and keeps each one when it has ended.
//
// A pipeline knows a build only for as long as it runs itself. After a reload, the new pipeline
// finds the build running and gives it the same key, by which the two parts are joined here.
// A stop of the service cuts the open builds. After a crash they are rebuilt from their windows.
#pragma once

#include <list>

#include "analysis/recording/loading.h"
#include "exporters/prometheus/metrics.h"
#include "service/build_archive.h"

namespace phaseprof {

// What BuildKeeper needs of a window.
inline constexpr Parts kKeeperParts = {.commands = true, .subjects = true, .step_files = true};

// One thread at a time may use it. None of its methods throws: it logs what it cannot keep.
class BuildKeeper {
 public:
  // Past either of these a build is cut, and the rest of it is listed as another.
  static constexpr size_t kMaxSteps = 200'000;
  static constexpr Nanos kLongestBuild = std::chrono::hours(24);

  // The references must outlive this.
  BuildKeeper(const std::string& state_directory, Metrics& metrics, const Log& log)
      : state_directory_(state_directory),
        archive_(state_directory, log),
        metrics_(metrics),
        log_(log) {}

  // Any thread may ask.
  size_t bytes() const { return archive_.bytes(); }

  // At the service's start: keeps the builds that the last service left open.
  void recover(const BuildConfig& config);
  void add(const Recording& window, const BuildConfig& config);
  // At the service's stop, after the last window.
  void finish(const BuildConfig& config);

 private:
  struct Open {
    std::string run;
    BuildTally tally;
  };

  void add_parts(const Recording& window, bool is_recovering);
  void finish_ended(const Recording& window, Nanos job_gap);
  void finish_all(const std::string& reason);
  void finish_one(BuildTally& tally, const std::string& cut);
  void attempt(const std::function<void()>& work);
  void save(const BuildConfig& config, Nanos observed_until);

  std::string state_directory_;
  BuildArchive archive_;
  Metrics& metrics_;
  const Log& log_;
  std::list<Open> open_;  // In the order of their starts.
  std::vector<FinishedBuild> finished_;
  std::string last_problem_;
};

}  // namespace phaseprof
