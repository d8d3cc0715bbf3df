// What the summary says of a build: its steps, its verdict, and how much memory it needs.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "analysis/builds/stages.h"
#include "analysis/builds/verdict.h"

namespace phaseprof {

// Only `verdict` holds pointers into the recording.
struct Explanation {
  int64_t steps = 0;
  int64_t failed_steps = 0;
  int64_t cache_hits = 0;
  int64_t cache_misses = 0;
  std::vector<StepRow> first_failed;  // Those killed for lack of memory come first.
  std::vector<StepRow> slowest;
  std::optional<StepRow> largest;
  StageTotals stages;
  std::vector<DaemonRow> daemons;        // Those whose work is not in the recording.
  std::vector<NeighbourRow> neighbours;  // Known only for a build that the service has kept.
  // Set only if the selection has all the steps of one build.
  std::optional<Verdict> verdict;
  Measure peak_rss_bytes;  // The peak of all processes together, whatever the filter.
  Measure budget_bytes;
  bool is_budget_given = false;
  // How many jobs fit in the budget even if the largest steps all peak at once. If it equals the
  // number of steps, any -j is safe.
  Measure safe_jobs;
};

// Sums steps, over any number of pieces of a recording.
class StepTally {
 public:
  void add(const Selection& selection);
  // `totals` supplies the counters. If `budget_bytes` is empty, the budget is the one that `record`
  // was given, or else the memory that the machine had free. The result has no verdict.
  Explanation finish(const Recording& totals, Measure budget_bytes);

 private:
  Explanation sums_;
  std::vector<int64_t> peaks_;
};

}  // namespace phaseprof
