// The bands are kept in a heap, ordered by a lower bound on the area of their windows. Only the top
// band is searched, for its worst window that overlaps no window chosen so far. If that window
// equals the bound, it is the worst of all and is chosen. Otherwise it becomes the band's new
// bound.
#include "analysis/utilization/worst_windows.h"

#include <functional>
#include <optional>
#include <queue>
#include <tuple>

namespace phaseprof {
namespace {

struct Candidate {
  int64_t area = 0;
  int64_t start = 0;
  size_t band = 0;

  bool operator==(const Candidate&) const = default;
  bool operator>(const Candidate& other) const {
    return std::tie(area, start, band) > std::tie(other.area, other.start, other.band);
  }
};

// A range of start times, including both ends.
struct Stretch {
  int64_t first = 0;
  int64_t last = 0;
};

// Returns the start times in `band` whose windows overlap none of `chosen`, which is sorted by
// time.
std::vector<Stretch> free_stretches(std::span<const Band> bands, const Band& band,
                                    std::span<const Candidate> chosen) {
  const int64_t length = band.first.length();
  std::vector<Stretch> stretches;
  int64_t first = band.first.start();
  const auto free_until = [&](int64_t last) {
    if (first <= last) {
      stretches.push_back({first, last});
    }
  };
  for (const Candidate& taken : chosen) {
    if (bands[taken.band].series == band.series) {
      free_until(std::min(taken.start - length, band.last_start));
      first = std::max(first, taken.start + length);
    }
  }
  free_until(band.last_start);
  return stretches;
}

std::optional<Candidate> worst_free_window(std::span<const Band> bands, size_t index,
                                           std::span<const Candidate> chosen) {
  std::optional<Candidate> worst;
  SlidingWindow window = bands[index].first;
  Piece passed;  // The piece that ends at the window's current start.
  const auto consider = [&](int64_t start) {
    int64_t area = window.area();
    if (start < window.start()) {
      area -= (passed.last_area - passed.first_area) / passed.length * (window.start() - start);
    }
    if (!worst || area < worst->area) {
      worst = {area, start, index};
    }
  };
  for (const Stretch& stretch : free_stretches(bands, bands[index], chosen)) {
    while (window.start() < stretch.first) {
      passed = window.slide();
    }
    consider(stretch.first);
    while (window.start() < stretch.last) {
      consider(window.start());
      passed = window.slide();
    }
    consider(stretch.last);
  }
  return worst;
}

}  // namespace

std::vector<WorstWindow> choose_worst_windows(std::span<const Band> bands, int64_t full_area) {
  std::vector<Candidate> bounds;
  bounds.reserve(bands.size());
  for (size_t index = 0; index < bands.size(); ++index) {
    bounds.push_back({bands[index].least_area, bands[index].first.start(), index});
  }
  std::priority_queue heap(std::greater<>(), std::move(bounds));
  std::vector<Candidate> chosen;
  std::vector<WorstWindow> worst;
  while (!heap.empty() && worst.size() < kWorstWindows) {
    const Candidate bound = heap.top();
    heap.pop();
    const std::optional<Candidate> found = worst_free_window(bands, bound.band, chosen);
    if (!found) {
      continue;
    }
    if (*found == bound) {
      chosen.insert(std::ranges::upper_bound(chosen, bound.start, {}, &Candidate::start), bound);
      worst.push_back(
          {Nanos(bound.start), static_cast<double>(bound.area) / static_cast<double>(full_area)});
    }
    heap.push(*found);
  }
  return worst;
}

}  // namespace phaseprof
