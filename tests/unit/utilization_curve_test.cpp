#include "analysis/utilization/utilization_curve.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <numeric>
#include <random>

namespace phaseprof {
namespace {

using namespace std::chrono_literals;
using Levels = std::vector<int32_t>;

constexpr int32_t kCapacity = 3;

// Each level holds for one unit.
UtilizationSeries series_of(const Levels& levels, int32_t capacity, Nanos unit) {
  UtilizationSeries series{{}, levels, capacity};
  for (size_t at = 0; at < levels.size(); ++at, series.end += unit) {
    series.times.push_back(series.end);
  }
  return series;
}

UtilizationPoint point_of(const std::vector<Levels>& all, int window) {
  std::vector<UtilizationSeries> series;
  series.reserve(all.size());
  for (const Levels& levels : all) {
    series.push_back(series_of(levels, kCapacity, 1ms));
  }
  return utilization_curve(series, std::vector<Nanos>{window * 1ms}).at(0);
}

double mean(const Levels& levels, int start, int window) {
  return std::accumulate(levels.begin() + start, levels.begin() + start + window, 0.0) /
         (window * kCapacity);
}

// Tries every start, again for each window that it takes.
std::vector<std::pair<double, int>> worst_by_brute_force(const std::vector<Levels>& all,
                                                         int window) {
  std::vector<std::tuple<double, int, size_t>> windows;
  for (size_t series = 0; series < all.size(); ++series) {
    for (int start = 0; start + window <= std::ssize(all[series]); ++start) {
      windows.emplace_back(mean(all[series], start, window), start, series);
    }
  }
  std::vector<std::pair<double, int>> worst;
  while (!windows.empty() && worst.size() < kWorstWindows) {
    const auto taken = std::ranges::min(windows);
    worst.emplace_back(std::get<0>(taken), std::get<1>(taken));
    std::erase_if(windows, [&](const auto& other) {
      return std::get<2>(other) == std::get<2>(taken) &&
             std::abs(std::get<1>(other) - std::get<1>(taken)) < window;
    });
  }
  return worst;
}

// The share of all starts whose utilization is at most `limit`.
double share_up_to(const std::vector<Levels>& all, int window, double limit) {
  double below = 0;
  double total = 0;
  for (const Levels& levels : all) {
    for (int start = 0; start + window < std::ssize(levels); ++start, ++total) {
      const auto [low, high] =
          std::minmax({mean(levels, start, window), mean(levels, start + 1, window)});
      below += high <= limit ? 1 : low >= limit ? 0 : (limit - low) / (high - low);
    }
  }
  return below / total;
}

bool agrees_with_brute_force(const std::vector<Levels>& all, int window) {
  const UtilizationPoint point = point_of(all, window);
  const auto worst = worst_by_brute_force(all, window);
  bool agrees =
      point.minimum == worst.front().first &&
      std::ranges::equal(point.worst, worst, [](const WorstWindow& ours, const auto& theirs) {
        return ours.utilization == theirs.first && ours.start == theirs.second * 1ms;
      });
  for (size_t at = 0; at < kUtilizationQuantiles.size(); ++at) {
    agrees =
        agrees &&
        share_up_to(all, window, point.quantiles[at] + 1e-6) >= kUtilizationQuantiles[at] - 1e-12 &&
        share_up_to(all, window, point.quantiles[at] - 1e-6) <= kUtilizationQuantiles[at] + 1e-12;
  }
  return agrees;
}

TEST(UtilizationCurve, GosTestVector) {
  const std::vector series = {series_of({1, 0, 1, 0, 1}, 1, 1s)};
  const std::vector<Nanos> windows = {0s, 1ms, 1s, 2s, 3s, 4s, 5s, 6s};
  const std::vector expected = {0.0, 0.0, 0.0, 1 / 2.0, 1 / 3.0, 1 / 2.0, 3 / 5.0, 3 / 5.0};
  const std::vector<UtilizationPoint> curve = utilization_curve(series, windows);
  for (size_t at = 0; at < expected.size(); ++at) {
    EXPECT_DOUBLE_EQ(curve.at(at).minimum, expected[at]) << at;
  }
}

TEST(UtilizationCurve, ItAgreesWithBruteForce) {
  EXPECT_TRUE(rc::check([] {
    const int length = *rc::gen::inRange(2, 80);
    const auto levels = rc::gen::container<Levels>(
        length, rc::gen::resize(100, rc::gen::inRange(0, kCapacity + 1)));
    const auto all = *rc::gen::container<std::vector<Levels>>(*rc::gen::inRange(1, 4), levels);
    RC_ASSERT(agrees_with_brute_force(all, *rc::gen::inRange(1, length)));
  }));
}

TEST(UtilizationCurve, AlsoOverThousandsOfSteps) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a test must repeat.
  Levels levels(5000);
  std::ranges::generate(levels, [&] { return random() % (kCapacity + 1); });
  for (const int window : {1, 7, 300}) {
    EXPECT_TRUE(agrees_with_brute_force({levels}, window)) << window;
  }
}

}  // namespace
}  // namespace phaseprof
