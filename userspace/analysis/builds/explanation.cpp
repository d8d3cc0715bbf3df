#include "analysis/builds/explanation.h"

#include <algorithm>

#include "model/keys.h"

namespace phaseprof {
namespace {

constexpr size_t kKeptSteps = 5;

int64_t count_safe_jobs(const Recording& recording, std::vector<int64_t>& peaks,
                        int64_t budget_bytes) {
  std::ranges::sort(peaks, std::greater());
  auto needed = static_cast<double>(recording.counter(counter::kRssOutsideStepsBytes).value_or(0));
  return std::ranges::find_if(peaks,
                              [&](int64_t peak) {
                                needed += static_cast<double>(peak);
                                return needed > static_cast<double>(budget_bytes);
                              }) -
         peaks.begin();
}

// Keeps the few steps with the greatest `key`. Among equals, the earlier one comes first.
template <typename Key>
void keep_if_among_greatest(std::vector<StepRow>& kept, const StepRow& step, Key StepRow::*key) {
  const auto place = std::ranges::upper_bound(kept, step.*key, std::greater(), key);
  if (std::cmp_less(place - kept.begin(), kKeptSteps)) {
    kept.insert(place, step);
    kept.resize(std::min(kept.size(), kKeptSteps));
  }
}

}  // namespace

void StepTally::add(const Selection& selection) {
  for (const MemoryRow& row : selection.recording().rows().memory) {
    sums_.peak_rss_bytes = std::max(sums_.peak_rss_bytes, Measure(row.rss_bytes));
  }
  std::ranges::copy_if(selection.recording().rows().daemons, std::back_inserter(sums_.daemons),
                       [](const DaemonRow& daemon) { return !daemon.included; });
  sums_.neighbours = selection.recording().rows().neighbours;
  add_stages(selection, sums_.stages);
  for (const StepRow* step : selection.steps()) {
    ++sums_.steps;
    sums_.cache_hits += step->cache == CacheResult::kHit ? 1 : 0;
    sums_.cache_misses += step->cache == CacheResult::kMiss ? 1 : 0;
    if (has_failed(*step, selection.recording())) {
      ++sums_.failed_steps;
      keep_if_among_greatest(sums_.first_failed, *step, &StepRow::oom_killed);
    }
    keep_if_among_greatest(sums_.slowest, *step, &StepRow::wall);
    if (!sums_.largest || step->peak_rss_bytes > sums_.largest->peak_rss_bytes) {
      sums_.largest = *step;
    }
    peaks_.push_back(step->peak_rss_bytes);
  }
}

Explanation StepTally::finish(const Recording& totals, Measure budget_bytes) {
  Explanation result = sums_;
  budget_bytes = budget_bytes ? budget_bytes : totals.counter(counter::kMemoryBudgetBytes);
  result.is_budget_given = budget_bytes.has_value();
  result.budget_bytes = budget_bytes ? budget_bytes : totals.counter(counter::kUsableMemoryBytes);
  if (result.budget_bytes && !peaks_.empty()) {
    result.safe_jobs = count_safe_jobs(totals, peaks_, *result.budget_bytes);
  }
  return result;
}

}  // namespace phaseprof
