// Times a utilization curve of 100 windows over a million intervals, beside a plain sweep for each
// window that finds only the minimum. Prints rows of a Markdown table, and exits 1 on a miss.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <random>

#include "analysis/utilization/utilization_curve.h"

namespace phaseprof {
namespace {

using namespace std::chrono_literals;

constexpr size_t kIntervals = 1'000'000;
constexpr int kWindows = 100;
constexpr int32_t kCapacity = 8;
constexpr int kRuns = 3;
constexpr Nanos kTarget = 1s;

struct Interval {
  int32_t level = 0;
  Nanos length{};
};

UtilizationSeries make_series(const std::function<Interval(size_t)>& interval_at) {
  UtilizationSeries series;
  series.capacity = kCapacity;
  for (size_t index = 0; index < kIntervals; ++index) {
    const Interval interval = interval_at(index);
    series.times.push_back(series.end);
    series.levels.push_back(interval.level);
    series.end += interval.length;
  }
  return series;
}

// From a microsecond to the whole series.
std::vector<Nanos> log_spaced_windows(Nanos end) {
  std::vector<Nanos> windows(kWindows);
  for (int index = 0; index < kWindows; ++index) {
    const double factor = std::pow(end / 1.0us, index / (kWindows - 1.0));
    windows[index] = std::min(Nanos(std::llround(1000 * factor)), end);
  }
  return windows;
}

double plain_minimum(const UtilizationSeries& series, Nanos window) {
  const auto end_of = [&](size_t step) {
    return step + 1 < series.times.size() ? series.times[step + 1] : series.end;
  };
  size_t left = 0;
  size_t right = 0;
  Nanos area{};
  for (; end_of(right) < window; ++right) {
    area += series.levels[right] * (end_of(right) - series.times[right]);
  }
  area += series.levels[right] * (window - series.times[right]);
  Nanos least = area;
  for (Nanos start{}; start + window < series.end;) {
    const Nanos next = std::min(end_of(left), end_of(right) - window);
    area += (series.levels[right] - series.levels[left]) * (next - start);
    least = std::min(least, area);
    start = next;
    if (end_of(left) == start) {
      ++left;
    } else {
      ++right;
    }
  }
  return static_cast<double>(least.count()) / static_cast<double>(window.count() * kCapacity);
}

struct Timing {
  Nanos wall{};
  Nanos cpu{};
};

Timing median_timing(const std::function<void()>& work) {
  std::array<Timing, kRuns> timings;
  for (Timing& timing : timings) {
    const Timing before{now(), now(CLOCK_PROCESS_CPUTIME_ID)};
    work();
    timing = {now() - before.wall, now(CLOCK_PROCESS_CPUTIME_ID) - before.cpu};
  }
  std::ranges::sort(timings, {}, &Timing::wall);
  return timings[kRuns / 2];
}

bool report(const char* kind, const UtilizationSeries& series) {
  const std::vector<Nanos> windows = log_spaced_windows(series.end);
  std::vector<UtilizationPoint> curve;
  std::vector<double> minima(windows.size());
  const Timing own = median_timing([&] { curve = utilization_curve({&series, 1}, windows); });
  const Timing peer = median_timing([&] {
    std::ranges::transform(windows, minima.begin(),
                           [&](Nanos window) { return plain_minimum(series, window); });
  });
  const bool agrees = std::ranges::equal(curve, minima, {}, &UtilizationPoint::minimum);
  const bool is_met = agrees && own.wall < kTarget;
  std::printf(
      "| Utilization curve, 100 windows over a million %s intervals, under 1 s "
      "| %.2f s (%.2f s of CPU); a plain sweep for the minimum alone: %.2f s (%.2f s of CPU)%s "
      "| %s |\n",
      kind, to_seconds(own.wall), to_seconds(own.cpu), to_seconds(peer.wall), to_seconds(peer.cpu),
      agrees ? "" : "; the minima DIFFER", is_met ? "met" : "MISSED");
  return is_met;
}

bool report_all() {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a benchmark must repeat.
  const auto up_to = [&](Nanos most) { return Nanos(1 + random() % most.count()); };
  const auto any = [&](size_t) {
    return Interval{static_cast<int32_t>(random() % (kCapacity + 1)), up_to(200us)};
  };
  // A collector's cycle: running, a pause, concurrent marking, a pause.
  const auto periodic = [](size_t index) {
    constexpr std::array<Interval, 4> kCycle = {{{8, 290us}, {0, 7us}, {6, 90us}, {0, 13us}}};
    return kCycle[index % kCycle.size()];
  };
  // Every interval changes the level, so that none can be merged away.
  const auto mostly_constant = [&](size_t index) {
    return index % 2 == 0 ? Interval{kCapacity, up_to(400us)}
                          : Interval{static_cast<int32_t>(random() % kCapacity), up_to(2us)};
  };
  bool is_met = report("random", make_series(any));
  is_met &= report("periodic", make_series(periodic));
  is_met &= report("mostly constant", make_series(mostly_constant));
  return is_met;
}

}  // namespace
}  // namespace phaseprof

int main() {
  return phaseprof::report_all() ? 0 : 1;
}
