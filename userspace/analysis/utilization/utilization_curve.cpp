#include "analysis/utilization/utilization_curve.h"

#include <atomic>
#include <future>
#include <limits>
#include <thread>

#include "analysis/utilization/utilization_point.h"
#include "base/error.h"

namespace phaseprof {
namespace {

// About a millisecond of work. Less than that is not worth starting a thread for.
constexpr size_t kStepsForThread = 100'000;
// Threads are limited because each one stores its sweep's pieces, and all share the memory
// bandwidth.
constexpr size_t kMostThreads = 16;

size_t thread_count(std::span<const Steps> series, size_t windows) {
  size_t steps = 0;
  for (const Steps& one : series) {
    steps += one.levels.size();
  }
  return std::min<size_t>({std::thread::hardware_concurrency(), kMostThreads, windows,
                           steps * windows / kStepsForThread});
}

}  // namespace

std::vector<UtilizationPoint> utilization_curve(std::span<const UtilizationSeries> series,
                                                std::span<const Nanos> windows) {
  if (series.empty() || series.front().end <= Nanos(0)) {
    return {};
  }
  const Nanos end = series.front().end;
  const int32_t capacity = series.front().capacity;
  if (capacity < 1 || end.count() > std::numeric_limits<int64_t>::max() / capacity) {
    throw Error("cannot measure the utilization of " + std::to_string(capacity) +
                " processors over " + std::to_string(end.count()) + " ns");
  }
  std::vector<Steps> steps(series.size());
  std::ranges::transform(series, steps.begin(), steps_of);

  std::vector<UtilizationPoint> points(windows.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    PointMeter meter(steps, capacity);
    for (size_t index = next++; index < windows.size(); index = next++) {
      const int64_t length = std::min(windows[index], end).count();
      if (length > 0) {
        points[index] = meter.measure(length, estimate_threshold(steps, length));
      }
      points[index].window = windows[index];
    }
  };
  std::vector<std::future<void>> helpers;
  for (size_t count = thread_count(steps, windows.size()); count > 1; --count) {
    // If no thread can be started, the task is deferred until get(), by when no work is left for
    // it.
    helpers.push_back(std::async(std::launch::async | std::launch::deferred, work));
  }
  work();
  for (std::future<void>& helper : helpers) {
    helper.get();
  }
  return points;
}

}  // namespace phaseprof
