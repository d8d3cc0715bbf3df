// Works out what else ran on the host while a build did, and whose it was.
#pragma once

#include <map>

#include "analysis/recording/recording.h"

namespace phaseprof {

// As in "make in /src/app, by alice".
std::string describe_build(const std::string& driver, const std::string& directory,
                           const std::string& user);
// The account's name, or its number if it has none.
std::string user_name(int64_t uid);

// The work of one window, grouped by build, and outside builds by tool and systemd unit.
class WindowWork {
 public:
  // The window must outlive this.
  explicit WindowWork(const Recording& window);

  // What others than `own` used during the interval. A program's CPU time is taken to be spread
  // evenly over its time in the window.
  std::vector<NeighbourRow> beside(std::span<const BuildId> own, Interval interval) const;

 private:
  struct Group {
    std::optional<BuildId> build;
    std::vector<const ExecRow*> execs;
    std::vector<const BuildMemoryRow*> memory;
  };

  std::multimap<std::string, Group> groups_;
};

// Sums one build's neighbours over its windows.
class NeighbourTally {
 public:
  void add(const std::vector<NeighbourRow>& rows);
  // The few that used the most CPU time or memory, the busiest first, and then a row for the rest.
  std::vector<NeighbourRow> finish();

 private:
  void keep_greatest(size_t count);

  std::vector<NeighbourRow> rows_;
  NeighbourRow rest_{"other programs"};
};

}  // namespace phaseprof
