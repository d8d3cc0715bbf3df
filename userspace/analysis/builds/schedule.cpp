#include "analysis/builds/schedule.h"

#include <algorithm>
#include <numeric>

namespace phaseprof {
namespace {

using namespace std::chrono_literals;

// A number of concurrent steps that is reached for less than this share of the time is put down to
// such overlaps.
constexpr double kLeastShareOfTime = 0.02;
constexpr size_t kNone = SIZE_MAX;

// For each moment, the time since which a slot has been continuously free.
std::vector<Nanos> free_since(std::span<const Moment> moments, std::optional<int> slots) {
  std::vector<Nanos> times;
  Nanos since = -24h;
  for (size_t at = 0; at < moments.size(); ++at) {
    if (slots && moments[at].running >= *slots && at + 1 < moments.size()) {
      since = moments[at + 1].time;
    }
    times.push_back(since);
  }
  return times;
}

}  // namespace

double share_of(const StepRow& step, Measure part) {
  const auto number = [](Measure value) { return static_cast<double>(value.value_or(0)); };
  const double whole =
      std::max(number(step.wall.count()),
               number(step.cpu_ns) + number(step.runqueue_ns) + number(step.blocked_ns));
  return whole > 0 ? std::clamp(number(part) / whole, 0.0, 1.0) : 0;
}

std::vector<Moment> moments_of(StepList steps) {
  std::vector<Moment> changes;
  changes.reserve(2 * steps.size());
  for (const StepRow* step : steps) {
    const double queued = share_of(*step, step->runqueue_ns);
    const double blocked = share_of(*step, step->blocked_ns);
    changes.push_back({step->start(), 1, queued, blocked});
    changes.push_back({step->end, -1, -queued, -blocked});
  }
  std::ranges::sort(changes, {}, &Moment::time);
  std::vector<Moment> moments;
  Moment sum;
  for (const Moment& change : changes) {
    sum = {change.time, sum.running + change.running, sum.queued + change.queued,
           sum.blocked + change.blocked};
    (moments.empty() || moments.back().time != sum.time ? moments.emplace_back() : moments.back()) =
        sum;
  }
  return moments;
}

std::optional<int> slots_of(Measure told, std::span<const Moment> moments) {
  std::vector<Nanos> time_at(1);
  for (size_t at = 0; at + 1 < moments.size(); ++at) {
    time_at.resize(std::max<size_t>(time_at.size(), moments[at].running + 1));
    time_at[moments[at].running] += moments[at + 1].time - moments[at].time;
  }
  const double least =
      kLeastShareOfTime * to_seconds(std::accumulate(time_at.begin(), time_at.end(), Nanos()));
  int seen = static_cast<int>(time_at.size()) - 1;
  for (Nanos time = time_at[seen]; seen > 0 && to_seconds(time) < least;) {
    time += time_at[--seen];
  }
  if (told >= std::numeric_limits<int>::max() || (told < 1 && seen < 2)) {
    return std::nullopt;
  }
  return std::max(seen, static_cast<int>(std::max<int64_t>(told.value_or(0), 0)));
}

std::vector<int> lanes_of(StepList steps) {
  std::vector<int> lanes;
  LowestFirst<std::pair<Nanos, int>> busy;
  LowestFirst<int> idle;
  for (const StepRow* step : steps) {
    for (; !busy.empty() && busy.top().first <= step->start(); busy.pop()) {
      idle.push(busy.top().second);
    }
    if (idle.empty()) {
      idle.push(static_cast<int>(busy.size()));
    }
    lanes.push_back(idle.top());
    busy.emplace(step->end, idle.top());
    idle.pop();
  }
  return lanes;
}

std::vector<const StepRow*> longest_chain(StepList steps, std::span<const Moment> moments,
                                          std::optional<int> slots) {
  std::vector<size_t> by_end(steps.size());
  std::iota(by_end.begin(), by_end.end(), 0);
  const auto end_of = [steps](size_t at) { return steps[at]->end; };
  std::ranges::stable_sort(by_end, {}, end_of);
  const std::vector<Nanos> free_from = free_since(moments, slots);
  absl::flat_hash_map<StepId, size_t> places;
  std::vector<Nanos> lengths(steps.size());
  std::vector<size_t> before(steps.size(), kNone);
  for (size_t at = 0; at < steps.size(); ++at) {
    const StepRow& step = *steps[at];
    const auto follow = [&](size_t earlier) {
      if (steps[earlier]->end <= step.start() + kStepOverlap && lengths[earlier] > lengths[at]) {
        lengths[at] = lengths[earlier];
        before[at] = earlier;
      }
    };
    for (const StepId input : step.inputs) {
      if (const auto maker = places.find(input); maker != places.end()) {
        follow(maker->second);
      }
    }
    const Nanos limit = step.start() + std::min(kStepOverlap, step.wall / 2);
    const auto later = std::ranges::lower_bound(by_end, limit, {}, end_of);
    if (later != by_end.begin() && *std::prev(later) < at) {
      // The build tool takes a while to fill a slot, so a slot that was free only that briefly
      // counts as busy.
      const Nanos ended = end_of(*std::prev(later));
      const auto moment = std::ranges::lower_bound(moments, ended, {}, &Moment::time);
      const Nanos since = free_from[std::max<ptrdiff_t>(moment - moments.begin() - 1, 0)];
      if (ended - since > 2 * std::max(step.start() - ended, kStepOverlap)) {
        follow(*std::prev(later));
      }
    }
    lengths[at] = std::min(lengths[at] + step.wall, Nanos::max() / 2);
    places[step.id] = at;
  }
  std::vector<const StepRow*> chain;
  for (size_t at = steps.empty() ? kNone : std::ranges::max_element(lengths) - lengths.begin();
       at != kNone; at = before[at]) {
    chain.push_back(steps[at]);
  }
  std::ranges::reverse(chain);
  return chain;
}

}  // namespace phaseprof
