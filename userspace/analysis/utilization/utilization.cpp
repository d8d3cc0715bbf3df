#include "analysis/utilization/utilization.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "model/busy.h"

namespace phaseprof {
namespace {

struct Edge {
  Nanos time{};
  int32_t change = 0;
  bool stops_all = false;
};

void add_edges(Interval interval, bool stops_all, std::vector<Edge>& edges) {
  if (interval.start < interval.end) {
    edges.push_back({interval.start, 1, stops_all});
    edges.push_back({interval.end, -1, stops_all});
  }
}

// Turns the edges of intervals into a step function. `level_of` receives the number of open
// intervals of each kind: the ordinary ones, and those that stop the whole process.
template <typename LevelOf>
UtilizationSeries series_of(std::vector<Edge> edges, int32_t capacity, Nanos end,
                            const LevelOf& level_of) {
  std::ranges::sort(edges, {}, &Edge::time);
  UtilizationSeries series{{Nanos()}, {level_of(0, 0)}, capacity, end};
  std::array<int32_t, 2> open{};
  for (size_t at = 0; at < edges.size() && edges[at].time < end; ++at) {
    const auto& [time, change, stops_all] = edges[at];
    open.at(stops_all ? 1 : 0) += change;
    const int32_t level = level_of(open[0], open[1]);
    if ((at + 1 < edges.size() && edges[at + 1].time == time) || level == series.levels.back()) {
      continue;
    }
    if (time == Nanos()) {
      series.levels.back() = level;
    } else {
      series.times.push_back(time);
      series.levels.push_back(level);
    }
  }
  return series;
}

// One thread's pauses may nest or overlap, but the thread must be counted only once.
void add_union(std::vector<Interval> intervals, std::vector<Edge>& edges) {
  std::ranges::sort(intervals, {}, &Interval::start);
  Nanos covered{};
  for (const auto& [start, end] : intervals) {
    add_edges({std::max(start, covered), end}, false, edges);
    covered = std::max(covered, end);
  }
}

}  // namespace

std::optional<UtilizationSeries> busy_cores(const Recording& recording) {
  if (recording.rows().busy.empty()) {
    return std::nullopt;
  }
  std::vector<Edge> edges;
  for (const BusyRow& row : recording.rows().busy) {
    for_each_interval(row, [&edges](Interval interval) { add_edges(interval, false, edges); });
  }
  return series_of(std::move(edges), recording.usable_cpus(), recording.wall(),
                   [](int32_t busy, int32_t /*stopped*/) { return busy; });
}

void limit_to_capacity(UtilizationSeries& series) {
  for (int32_t& level : series.levels) {
    level = std::min(level, series.capacity);
  }
}

UtilizationSeries build_utilization(const Recording& recording) {
  std::optional<UtilizationSeries> series = busy_cores(recording);
  if (!series) {
    throw Error(
        "the recording does not say when cores were busy",
        "use phaseprof record, set busy_intervals = true for the service, or give --pauses");
  }
  limit_to_capacity(*series);
  return std::move(*series);
}

std::vector<UtilizationSeries> pause_utilization(const Selection& selection,
                                                 const std::vector<std::string>& pauses,
                                                 bool per_thread) {
  const Recording& recording = selection.recording();
  std::set<std::string_view> names;
  std::vector<Edge> stops;
  std::map<int, std::vector<Interval>> by_thread;
  for (const PhaseRow* phase : selection.phases()) {
    names.insert(phase->name);
    if (matches_any_glob(pauses, phase->name)) {
      if (phase->tid) {
        by_thread[*phase->tid].push_back({phase->start, phase->end});
      } else {
        add_edges({phase->start, phase->end}, true, stops);
      }
    }
  }
  require_matches("pause", pauses, names);
  const int32_t capacity = per_thread ? 1 : recording.usable_cpus();
  const auto level_of = [capacity](int32_t paused, int32_t stopped) {
    return stopped > 0 ? 0 : std::max(capacity - paused, 0);
  };
  std::vector<UtilizationSeries> series;
  std::vector<Edge> edges = stops;
  for (auto& [thread, intervals] : by_thread) {
    add_union(std::move(intervals), edges);
    if (per_thread) {
      series.push_back(
          series_of(std::exchange(edges, stops), capacity, recording.wall(), level_of));
    }
  }
  if (series.empty()) {
    series.push_back(series_of(std::move(edges), capacity, recording.wall(), level_of));
  }
  return series;
}

std::vector<Nanos> usual_windows(Nanos wall) {
  std::vector<Nanos> windows;
  for (Nanos window = std::chrono::microseconds(100); window < wall; window *= 10) {
    windows.push_back(window);
  }
  windows.push_back(wall);
  return windows;
}

}  // namespace phaseprof
