#pragma once

#include <set>

#include "analysis/causes/cause_tally.h"
#include "analysis/history/neighbours.h"
#include "analysis/recording/merger.h"
#include "store/build_index.h"

namespace phaseprof {

struct FinishedBuild {
  KeptBuild entry;
  // Its steps, graph, memory and top causes, and the names of the windows that have the rest.
  Recording recording;
};

// Gathers what is kept of one build, from each of its windows in turn. It holds the build's steps,
// but only sums of its programs and samples.
class BuildTally {
 public:
  static constexpr size_t kMaxCauseBytes = size_t{8} << 20;
  static constexpr size_t kKeptCauses = 20;

  // The window must have been read with its subjects, commands and step files.
  void add(const Recording& window, const BuildPartRow& part, const WindowWork& work);

  const BuildPartRow& latest() const { return latest_; }
  // These three count from the Unix epoch.
  Nanos first_window() const { return first_window_; }
  Nanos start() const { return start_; }
  Nanos end() const { return end_; }
  size_t steps() const { return merger_.steps(); }

  // `cut` says why the build's end is not included, as a clause. It is empty if the build has
  // ended. It can be called once.
  FinishedBuild finish(const std::string& cut);

 private:
  void add_part(const Recording& window, const BuildPartRow& part);
  void add_programs(const Selection& own);
  Rows make_head(const KeptBuild& entry, const std::string& cut);

  std::string id_;
  BuildPartRow latest_;
  std::optional<int> wait_status_;
  std::string run_;
  std::string windows_;
  Nanos first_window_{};
  Nanos start_{};
  Nanos end_{};
  bool misses_start_ = false;
  bool was_reloaded_ = false;
  std::vector<FactRow> facts_;
  std::map<std::string, int64_t> counters_;
  CategoryCpu cpu_{};
  std::set<std::string> toolchains_;
  Merger merger_;
  CauseTally causes_{kMaxCauseBytes};
  NeighbourTally neighbours_;
};

}  // namespace phaseprof
