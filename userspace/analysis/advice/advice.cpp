#include "analysis/advice/advice.h"

#include <cmath>

#include "analysis/advice/advisers.h"

namespace phaseprof {
namespace {

constexpr std::array kAdvisers = {advise_precompiling, advise_removing_includes,
                                  advise_extern_templates, advise_simplifying_functions};
constexpr size_t kMostOfOneKind = 5;

// A saving must pass all of these.
constexpr double kLeastSavedSeconds = 0.25;
constexpr double kLeastSavedShare = 0.002;  // Of the compilers' CPU.
constexpr double kLeastSavedDeviations = 4;

// A count of n samples has a standard deviation of at most the square root of n.
bool is_within_noise(const Advice& advice, const CauseTotals& causes) {
  const double deviation = std::sqrt(static_cast<double>(advice.samples)) * causes.seconds(1);
  return !(advice.saves_cpu_seconds >
           std::max({kLeastSavedSeconds, kLeastSavedShare * causes.seconds(causes.samples()),
                     kLeastSavedDeviations * deviation}));
}

void put_best_first(std::vector<Advice>& advice) {
  std::ranges::stable_sort(advice, std::greater(), [](const Advice& each) {
    return each.saves_cpu_seconds * (each.is_conditional ? 0.5 : 1);
  });
}

}  // namespace

std::vector<Advice> advise(const CauseTotals& causes) {
  const IncludeGraph graph(causes);
  std::vector<Advice> all;
  for (const auto adviser : kAdvisers) {
    std::vector<Advice> some = adviser(causes, graph);
    std::erase_if(some, [&causes](const Advice& each) { return is_within_noise(each, causes); });
    put_best_first(some);
    some.resize(std::min(some.size(), kMostOfOneKind));
    std::ranges::move(some, std::back_inserter(all));
  }
  put_best_first(all);
  return all;
}

void estimate_wall_savings(const Verdict& verdict, std::vector<Advice>& advice) {
  // A build that had less than one core was held up by other work, which may not be there again.
  const double cores = std::max(verdict.mean_busy_cores, 1.0);
  if (verdict.bound != Bound::kSlots && verdict.bound != Bound::kCpu) {
    return;
  }
  for (Advice& each : advice) {
    // At worst, the other cores are idle during the serial work.
    const double idle_seconds = each.serial_seconds * (cores - 1);
    each.saves_wall_seconds = (each.saves_cpu_seconds - idle_seconds) / cores;
  }
}

std::vector<Advice> merge_advice(std::vector<Advice> on_causes, std::vector<Advice> on_schedule,
                                 int64_t cores) {
  const auto worth = [cores](const Advice& advice) {
    const double seconds =
        advice.saves_wall_seconds.value_or(advice.saves_cpu_seconds / static_cast<double>(cores));
    // A build that does not fit in memory has no more pressing problem.
    return advice.kind == "lower_jobs" ? HUGE_VAL : seconds * (advice.is_conditional ? 0.5 : 1);
  };
  std::vector<Advice> all;
  auto cause = on_causes.begin();
  for (Advice& each : on_schedule) {
    for (; cause != on_causes.end() && worth(*cause) > worth(each); ++cause) {
      all.push_back(std::move(*cause));
    }
    all.push_back(std::move(each));
  }
  std::move(cause, on_causes.end(), std::back_inserter(all));
  return all;
}

}  // namespace phaseprof
