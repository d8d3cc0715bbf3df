#include "analysis/builds/explanation.h"

#include <algorithm>

#include "analysis/builds/schedule.h"
#include "model/keys.h"

namespace phaseprof {
namespace {

constexpr size_t kSlowestSteps = 5;
// Waiting explains a build once it takes this share of the time.
constexpr double kTellingWait = 0.25;

// Each moment goes to waiting as far as its steps wait. The rest goes to the slots if all were
// taken, and else to the chain: something could have run, and nothing was ready.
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

Verdict judge(const Recording& recording, Steps steps) {
  const std::vector<Moment> moments = moments_of(steps);
  Verdict verdict{.slots = slots_of(recording, moments), .cores = recording.usable_cpus()};
  // Only a command is known to have been building from its start to its end.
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

int64_t count_safe_jobs(const Recording& recording, Steps steps, int64_t budget_bytes) {
  std::vector<int64_t> peaks;
  for (const StepRow* step : steps) {
    peaks.push_back(step->peak_rss_bytes);
  }
  std::ranges::sort(peaks, std::greater());
  auto needed = static_cast<double>(recording.counter(counter::kRssOutsideStepsBytes).value_or(0));
  return std::ranges::find_if(peaks,
                              [&](int64_t peak) {
                                needed += static_cast<double>(peak);
                                return needed > static_cast<double>(budget_bytes);
                              }) -
         peaks.begin();
}

}  // namespace

Explanation explain(const Selection& selection, Measure budget_bytes) {
  const Recording& recording = selection.recording();
  const std::vector<const StepRow*>& steps = selection.steps();
  budget_bytes = budget_bytes ? budget_bytes : recording.counter(counter::kMemoryBudgetBytes);
  Explanation result{
      .steps = std::ssize(steps),
      .budget_bytes = budget_bytes ? budget_bytes : recording.counter(counter::kUsableMemoryBytes),
      .is_budget_given = budget_bytes.has_value()};
  for (const MemoryRow& row : recording.rows().memory) {
    result.peak_rss_bytes = std::max(result.peak_rss_bytes, Measure(row.rss_bytes));
  }
  if (steps.empty()) {
    return result;
  }
  for (const StepRow* step : steps) {
    result.cache_hits += step->cache == CacheResult::kHit ? 1 : 0;
    result.cache_misses += step->cache == CacheResult::kMiss ? 1 : 0;
    if (step->wait_status.value_or(0) != 0 || step->oom_killed) {
      result.failed.push_back(step);
    }
  }
  std::ranges::stable_partition(result.failed, &StepRow::oom_killed);
  result.slowest.resize(std::min(steps.size(), kSlowestSteps));
  std::ranges::partial_sort_copy(steps, result.slowest, std::greater(), &StepRow::wall,
                                 &StepRow::wall);
  result.largest = std::ranges::max(steps, {}, &StepRow::peak_rss_bytes);
  if (result.budget_bytes) {
    result.safe_jobs = count_safe_jobs(recording, steps, *result.budget_bytes);
  }
  if (recording.fact(fact::kRun).empty() && steps.size() == recording.rows().steps.size()) {
    result.verdict = judge(recording, steps);
  }
  return result;
}

}  // namespace phaseprof
