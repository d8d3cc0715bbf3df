#include "analysis/builds/explanation.h"

#include <algorithm>

#include "analysis/builds/schedule.h"
#include "model/keys.h"

namespace phaseprof {
namespace {

constexpr size_t kKeptSteps = 5;
// Waiting for a CPU or for I/O becomes the verdict once it takes this share of the wall time.
constexpr double kTellingWait = 0.25;

// Divides the wall time among the four bounds. Each moment counts as waiting for a CPU or for I/O
// in the proportion that its running steps wait. The rest counts as `slots` if all job slots were
// busy, and otherwise as `chain`: a slot was free, but no step was ready to run.
void share_out(std::span<const Moment> moments, Interval whole, Verdict& verdict) {
  const double wall = std::max(to_seconds(whole.end - whole.start), 1e-9);
  double unexplained = 1;
  for (size_t at = 0; at + 1 < moments.size(); ++at) {
    const auto& [time, running, queued, blocked] = moments[at];
    const double share = to_seconds(moments[at + 1].time - time) / wall;
    if (running <= 0) {
      continue;
    }
    const auto add = [&](Bound bound, double part) {
      verdict.shares.at(raw(bound)) += share * part;
      unexplained -= share * part;
    };
    add(Bound::kCpu, queued / running);
    add(Bound::kIo, blocked / running);
    add(Bound::kSlots,
        verdict.slots && running >= *verdict.slots ? 1 - (queued + blocked) / running : 0);
    verdict.mean_running += share * running;
  }
  verdict.shares[raw(Bound::kChain)] = std::max(unexplained, 0.0);
}

Verdict judge(const Recording& recording, StepList steps) {
  const std::vector<Moment> moments = moments_of(steps);
  Verdict verdict{.slots = slots_of(recording, moments), .cores = recording.usable_cpus()};
  // A recorded command was building from its start to its end. For any other target, only the time
  // from the first step to the last is known to be the build.
  Interval whole{moments.front().time, moments.back().time};
  if (recording.counter(counter::kExitStatus)) {
    whole = {std::min(whole.start, Nanos()), std::max(whole.end, recording.wall())};
  }
  share_out(moments, whole, verdict);
  const auto greater = [&verdict](Bound one, Bound other) {
    return verdict.share(one) >= verdict.share(other) ? one : other;
  };
  const Bound wait = greater(Bound::kCpu, Bound::kIo);
  verdict.bound =
      verdict.share(wait) >= kTellingWait ? wait : greater(Bound::kSlots, Bound::kChain);
  for (const StepRow* step : steps) {
    verdict.mean_busy_cores +=
        static_cast<double>(step->cpu_ns.value_or(0)) /
        static_cast<double>(std::max(whole.end - whole.start, Nanos(1)).count());
  }
  verdict.chain = longest_chain(steps, moments, verdict.slots);
  for (const StepRow* step : verdict.chain) {
    verdict.chain_seconds += to_seconds(step->wall);
  }
  return verdict;
}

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
  for (const StepRow* step : selection.steps()) {
    ++sums_.steps;
    sums_.cache_hits += step->cache == CacheResult::kHit ? 1 : 0;
    sums_.cache_misses += step->cache == CacheResult::kMiss ? 1 : 0;
    if (step->wait_status.value_or(0) != 0 || step->oom_killed) {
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

std::optional<Verdict> find_verdict(const Selection& selection) {
  const Recording& recording = selection.recording();
  const std::vector<const StepRow*>& steps = selection.steps();
  if (steps.empty() || !recording.fact(fact::kRun).empty() ||
      steps.size() != recording.rows().steps.size()) {
    return std::nullopt;
  }
  return judge(recording, steps);
}

}  // namespace phaseprof
