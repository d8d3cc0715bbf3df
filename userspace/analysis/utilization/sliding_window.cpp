#include "analysis/utilization/sliding_window.h"

namespace phaseprof {
namespace {

size_t step_at(const Steps& steps, int64_t time) {
  const auto after = std::upper_bound(steps.times.begin(), steps.times.end() - 1, time);
  return after - steps.times.begin() - 1;
}

int64_t area_until(const Steps& steps, size_t step, int64_t time) {
  return steps.areas[step] + steps.levels[step] * (time - steps.times[step]);
}

}  // namespace

Steps steps_of(const UtilizationSeries& series) {
  const size_t count = series.times.size();
  Steps steps{.times = {0}, .levels = {}, .areas = {0}};
  steps.times.reserve(count + 1);
  steps.levels.reserve(count);
  steps.areas.reserve(count + 1);
  const auto hold = [&](int32_t level, Nanos until) {
    const int64_t length = until.count() - steps.times.back();
    if (length <= 0) {
      return;
    }
    if (steps.levels.empty() || steps.levels.back() != level) {
      steps.levels.push_back(level);
      steps.times.push_back(steps.times.back());
      steps.areas.push_back(steps.areas.back());
    }
    steps.times.back() += length;
    steps.areas.back() += level * length;
  };
  for (size_t index = 1; index < count; ++index) {
    hold(series.levels[index - 1], std::min(series.times[index], series.end));
  }
  hold(count == 0 ? 0 : series.levels[count - 1], series.end);
  return steps;
}

SlidingWindow::SlidingWindow(const Steps& steps, int64_t length, int64_t start)
    : times_(steps.times.data()),
      levels_(steps.levels.data()),
      left_(step_at(steps, start)),
      right_(step_at(steps, start + length)),
      length_(length),
      start_(start),
      area_(area_until(steps, right_, start + length) - area_until(steps, left_, start)) {}

}  // namespace phaseprof
