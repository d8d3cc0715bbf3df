#include "analysis/comparison/comparison.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/comparison/name_matching.h"
#include "base/error.h"

namespace phaseprof {
namespace {

using Values = std::vector<double>;
using Entry = decltype(Runs::steps)::value_type;
using Pairs = std::vector<std::array<const Entry*, 2>>;

constexpr double kAssumedTimeNoise = 0.25;
constexpr double kAssumedMemoryNoise = 0.05;
constexpr double kDeviationsOfSampling = 4;

struct Scale {
  double floor = 0;
  double assumed_noise = 0;
  double widening = 1;
};

double median_of(Values values) {
  std::ranges::sort(values);
  return values.empty() ? 0 : (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

Change change_of(const Values& base, const Values& now, const Scale& scale) {
  Change change{.base = median_of(base), .now = median_of(now)};
  const auto range_of = [](const Values& values, double median) {
    return median > 0 ? (std::ranges::max(values) - std::ranges::min(values)) / median : 0;
  };
  const auto runs = static_cast<double>(std::max<size_t>(std::min(base.size(), now.size()), 1));
  change.noise = scale.widening * std::max({range_of(base, change.base), range_of(now, change.now),
                                            scale.assumed_noise / runs});
  if (const double size = std::abs(change.now - change.base); size > scale.floor) {
    change.trend = size <= change.noise * std::min(change.base, change.now) ? Trend::kWithinNoise
                   : change.now > change.base                               ? Trend::kGrew
                                                                            : Trend::kShrank;
  }
  return change;
}

Change named(std::string name, Change change) {
  change.name = std::move(name);
  return change;
}

template <typename Item, typename Get>
Values values_of(const std::vector<Item>& items, const Get& get) {
  Values values;
  values.reserve(items.size());
  for (const Item& item : items) {
    values.push_back(static_cast<double>(std::invoke(get, item)));
  }
  return values;
}

// Returns each run's CPU seconds in one category, or in all of them.
template <typename Run>
Values cpu_of(const std::vector<Run>& runs, std::optional<size_t> category = std::nullopt) {
  return values_of(runs, [category](const Run& run) {
    return (category ? static_cast<double>(run.cpu[*category])
                     : std::accumulate(run.cpu.begin(), run.cpu.end(), 0.0)) /
           1e9;
  });
}

Pairs match_steps(const Runs& base, const Runs& now, Comparison& result) {
  const auto [pairs, left] = match_names(base.steps, now.steps);
  for (const Entry* entry : left[0]) {
    result.removed.push_back({.name = entry->first, .base = median_of(cpu_of(entry->second.runs))});
  }
  for (const Entry* entry : left[1]) {
    result.added.push_back({.name = entry->first, .now = median_of(cpu_of(entry->second.runs))});
  }
  return pairs;
}

void leave_out(const Runs::Step& step, std::vector<Runs::Run>& runs) {
  for (const Runs::StepRun& each : step.runs) {
    CategoryCpu& total = runs[each.run].cpu;
    for (size_t at = 0; at < total.size(); ++at) {
      total[at] -= std::clamp<int64_t>(each.cpu[at], 0, std::max<int64_t>(total[at], 0));
    }
  }
}

void compare_step(const Entry& base, const Entry& now, const Floors& floors, double widening,
                  Comparison& result) {
  const auto& before = base.second.runs;
  const auto& after = now.second.runs;
  StepChange step{
      change_of(cpu_of(before), cpu_of(after), {floors.cpu_seconds, kAssumedTimeNoise, widening}),
      change_of(values_of(before, &Runs::StepRun::peak_rss_bytes),
                values_of(after, &Runs::StepRun::peak_rss_bytes),
                {floors.memory_bytes, kAssumedMemoryNoise, widening})};
  if (std::max(step.cpu.trend, step.memory.trend) < Trend::kGrew) {
    return;
  }
  step.cpu.name = step.memory.name = now.first;
  double greatest = -1;
  for (size_t at = 0; at < kCategories.size(); ++at) {
    const double moved = std::abs(median_of(cpu_of(after, at)) - median_of(cpu_of(before, at)));
    step.category = moved > greatest ? kCategories[at] : step.category;
    greatest = std::max(greatest, moved);
  }
  result.steps.push_back(std::move(step));
}

// Returns whether any function ran on both sides.
bool compare_functions(const Runs& base, const Runs& now, const Floors& floors,
                       std::vector<Change>& grown) {
  const auto base_runs = static_cast<double>(base.runs.size());
  const auto new_runs = static_cast<double>(now.runs.size());
  bool has_common = false;
  for (const auto& [name, after] : now.functions) {
    const auto found = base.functions.find(name);
    has_common = has_common || found != base.functions.end();
    const Runs::Function before = found != base.functions.end() ? found->second : Runs::Function();
    const Change change{name, before.seconds / base_runs, after.seconds / new_runs, 0,
                        Trend::kGrew};
    const double chance =
        kDeviationsOfSampling *
        std::sqrt(before.variance / base_runs / base_runs + after.variance / new_runs / new_runs);
    const double drift = change.base * kAssumedTimeNoise / std::min(base_runs, new_runs);
    if (change.now - change.base > std::max({floors.cpu_seconds, chance, drift})) {
      grown.push_back(change);
    }
  }
  return has_common;
}

std::pair<double, std::string_view> rank_of(const Change& change) {
  return {change.base - change.now, change.name};
}

// A phase is compared only if both sides have its tool, and every recording knows its time.
std::vector<PhaseChange> compare_phases(const Runs& base, const Runs& now, const Floors& floors) {
  std::set<std::pair<std::string, std::string>> keys;
  std::array<std::set<std::string_view>, 2> tools;
  for (const Runs* side : {&base, &now}) {
    for (const Runs::Run& run : side->runs) {
      for (const auto& [key, seconds] : run.phase_seconds) {
        keys.insert(key);
        tools[side == &base ? 0 : 1].insert(key.first);
      }
    }
  }
  std::vector<PhaseChange> changes;
  for (const auto& key : keys) {
    const auto seconds_in = [&key](const Runs::Run& run) {
      const auto found = run.phase_seconds.find(key);
      return found == run.phase_seconds.end() ? 0 : found->second;
    };
    const Values before = values_of(base.runs, seconds_in);
    const Values after = values_of(now.runs, seconds_in);
    const auto is_unknown = [](double value) { return std::isnan(value); };
    if (!tools[0].contains(key.first) || !tools[1].contains(key.first) ||
        std::ranges::any_of(before, is_unknown) || std::ranges::any_of(after, is_unknown)) {
      continue;
    }
    if (const Change change = change_of(before, after, {floors.cpu_seconds, kAssumedTimeNoise});
        change.trend >= Trend::kGrew) {
      changes.push_back({key.first, named(key.second, change)});
    }
  }
  std::ranges::stable_sort(changes, {}, [](const PhaseChange& each) { return rank_of(each.cpu); });
  return changes;
}

// Phases and causes are totals over all steps, so cached steps cannot be left out of them.
void compare_details(const Runs& base, const Runs& now, const Floors& floors, Comparison& result) {
  constexpr double kMostCachedShare = 0.1;
  result.toolchains = compare_toolchains(base, now);
  double cached_seconds = 0;
  for (const Change& step : result.cached) {
    cached_seconds += std::abs(step.now - step.base);
  }
  if (cached_seconds > kMostCachedShare * std::min(result.cpu.base, result.cpu.now)) {
    result.notes.emplace_back(
        "Phases and causes are not compared, since a cache spared one side steps that the other "
        "ran.");
    return;
  }
  if (base.has_programs && now.has_programs) {
    result.phases = compare_phases(base, now, floors);
  } else {
    result.notes.emplace_back(
        "Phases are not compared in recordings this large. Give --tool '*' to read them whole.");
  }
  if (base.runs_with_causes == base.runs.size() && now.runs_with_causes == now.runs.size()) {
    const auto runs = static_cast<double>(std::min(base.runs.size(), now.runs.size()));
    result.causes = compare_causes(base, now, floors.cpu_seconds, kAssumedTimeNoise / runs);
  } else if (base.runs_with_causes + now.runs_with_causes > 0) {
    result.notes.emplace_back(
        "Causes are not compared, since some recordings did not measure them.");
  }
}

}  // namespace

Comparison compare(const Runs& base, const Runs& now, const Floors& floors) {
  Comparison result{base.runs.size(), now.runs.size()};
  const Pairs pairs = match_steps(base, now, result);
  const bool has_common_functions = compare_functions(base, now, floors, result.functions);
  const bool has_steps = !base.steps.empty() || !now.steps.empty();
  if (has_steps ? pairs.empty() : !has_common_functions) {
    throw Error(std::string("the recordings have nothing in common: no ") +
                    (has_steps ? "step" : "function") + " is on both sides",
                "compare full builds of one project, or runs of one program");
  }
  result.matched_steps = std::ssize(pairs);
  std::vector<Runs::Run> before = base.runs;
  std::vector<Runs::Run> after = now.runs;
  const double widening = 1 + std::log10(std::max(static_cast<double>(pairs.size()), 1.0)) / 2;
  const auto is_cached = [](const Entry* entry) {
    return std::ranges::any_of(entry->second.runs, &Runs::StepRun::is_cached);
  };
  for (const auto& [one, other] : pairs) {
    if (is_cached(one) || is_cached(other)) {
      result.cached.push_back({other->first, median_of(cpu_of(one->second.runs)),
                               median_of(cpu_of(other->second.runs))});
      leave_out(one->second, before);
      leave_out(other->second, after);
    } else {
      compare_step(*one, *other, floors, widening, result);
    }
  }
  const Scale time{floors.cpu_seconds, kAssumedTimeNoise};
  result.wall = named("wall", change_of(values_of(before, &Runs::Run::wall_seconds),
                                        values_of(after, &Runs::Run::wall_seconds), time));
  result.cpu = named("CPU", change_of(cpu_of(before), cpu_of(after), time));
  // The peak of a whole build depends on which steps happen to run at the same time, so it is as
  // noisy as their timing.
  result.memory = named(
      "peak memory",
      change_of(values_of(before, &Runs::Run::peak_rss_bytes),
                values_of(after, &Runs::Run::peak_rss_bytes),
                {floors.memory_bytes, pairs.size() > 1 ? kAssumedTimeNoise : kAssumedMemoryNoise}));
  for (size_t at = 0; at < kCategories.size(); ++at) {
    if (const Change change = change_of(cpu_of(before, at), cpu_of(after, at), time);
        change.base > 0 || change.now > 0) {
      result.categories.push_back(named(std::string(kCategories[at]), change));
    }
  }
  for (auto* list :
       {&result.categories, &result.added, &result.removed, &result.cached, &result.functions}) {
    std::ranges::sort(*list, {}, rank_of);
  }
  std::ranges::sort(result.steps, {}, [](const StepChange& step) { return rank_of(step.cpu); });
  compare_details(base, now, floors, result);
  return result;
}

std::vector<Change> failures_above(const Comparison& comparison, double percent) {
  std::vector<Change> failures;
  const auto check = [&](const Change& change, const std::string& what) {
    if (change.trend == Trend::kGrew && change.percent().value_or(INFINITY) > percent) {
      failures.push_back(named(what + change.name, change));
    }
  };
  check(comparison.cpu, "total ");
  check(comparison.memory, "total ");
  for (const StepChange& step : comparison.steps) {
    check(step.cpu, "CPU of ");
    check(step.memory, "peak memory of ");
  }
  return failures;
}

}  // namespace phaseprof
