// The sweep records two things. For the worst windows, it notes the least area in each band (a run
// of consecutive pieces). For the quantiles, it keeps the pieces whose area falls below a
// threshold. The other pieces cannot affect a quantile that is at or below the threshold. If a
// quantile turns out to be higher, the sweep is repeated and keeps every piece.
#include "analysis/utilization/utilization_point.h"

#include <random>

namespace phaseprof {
namespace {

constexpr size_t kPiecesInBand = 512;
constexpr size_t kSamples = 1024;
// 5% of the samples is 51, with a standard deviation of 7. This adds over three standard
// deviations.
constexpr size_t kThresholdRank = 76;
static_assert(kUtilizationQuantiles.back() == 0.05, "kThresholdRank depends on it");

class Grader {
 public:
  explicit Grader(int64_t full_area) : scale_(kFullGrade / static_cast<double>(full_area)) {}

  int32_t operator()(int64_t area) const {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): never negative, and lround() is a slow call.
    return static_cast<int32_t>(static_cast<double>(area) * scale_ + 0.5);
  }

 private:
  double scale_;
};

// Appends ramps, merging each into a recent identical one, because periodic work produces the same
// few ramps over and over. It is used for one series at a time, so a merged weight fits in 64 bits.
class RampAdder {
 public:
  explicit RampAdder(std::vector<Ramp>& ramps) : ramps_(ramps) {}

  void add(const Ramp& ramp) {
    constexpr uint32_t kGoldenRatio = 0x9e3779b9;
    Recent& recent = recent_[(3 * ramp.low + ramp.high) * kGoldenRatio >> 24];
    if (recent.low == ramp.low && recent.high == ramp.high) {
      ramps_[recent.at].weight += ramp.weight;
    } else {
      recent = {ramp.low, ramp.high, ramps_.size()};
      ramps_.push_back(ramp);
    }
  }

 private:
  struct Recent {
    int32_t low = -1;
    int32_t high = -1;
    size_t at = 0;
  };

  std::vector<Ramp>& ramps_;
  std::array<Recent, 256> recent_;
};

struct BandSweep {
  // The pieces below the threshold, one array for each field. Copying a whole Piece would stall the
  // CPU on the stores that have just written its fields.
  std::array<int64_t, kPiecesInBand> lengths;
  std::array<int64_t, kPiecesInBand> first_areas;
  std::array<int64_t, kPiecesInBand> last_areas;
  size_t below_count = 0;
  // Most of a series may be flat at exactly the threshold, so such pieces are summed and not
  // stored.
  int64_t length_at_threshold = 0;
  int64_t least_area = 0;
};

// The hot loop. It works on a copy of the window, so that the compiler can keep it in registers.
[[gnu::noinline]] SlidingWindow sweep_band(const SlidingWindow& first, int64_t last_start,
                                           int64_t threshold, BandSweep& result) {
  SlidingWindow window = first;
  size_t below_count = 0;
  int64_t length_at_threshold = 0;
  int64_t least_area = window.area();
  for (size_t left = kPiecesInBand; left > 0 && window.start() < last_start; --left) {
    const Piece piece = window.slide();
    // Test both ends at once, because a branch on which end is lower would be unpredictable.
    const int64_t first_margin = piece.first_area - threshold;
    const int64_t last_margin = piece.last_area - threshold;
    if ((first_margin | last_margin) < 0) {
      result.lengths[below_count] = piece.length;
      result.first_areas[below_count] = piece.first_area;
      result.last_areas[below_count++] = piece.last_area;
    } else if ((first_margin | last_margin) == 0) {
      length_at_threshold += piece.length;
    }
    least_area = std::min(least_area, piece.last_area);
  }
  result.below_count = below_count;
  result.length_at_threshold = length_at_threshold;
  result.least_area = least_area;
  return window;
}

int64_t last_start_of(std::span<const Steps> series, int64_t length) {
  return series.front().times.back() - length;
}

}  // namespace

int64_t estimate_threshold(std::span<const Steps> series, int64_t length) {
  const int64_t last_start = last_start_of(series, length);
  // NOLINTNEXTLINE(cert-msc32-c,cert-msc51-cpp): the same input must give the same curve.
  std::minstd_rand random(1);
  std::uniform_real_distribution<double> jitter;
  std::array<int64_t, kSamples> areas{};
  for (size_t sample = 0; sample < kSamples; ++sample) {
    // Spread the samples evenly over all the series, with jitter so that they do not line up with
    // periodic work.
    const double place = (sample + jitter(random)) / kSamples * series.size();
    const size_t index = std::min(static_cast<size_t>(place), series.size() - 1);
    const auto start = static_cast<int64_t>((place - index) * last_start);
    areas[sample] = SlidingWindow(series[index], length, std::min(start, last_start)).area();
  }
  std::ranges::nth_element(areas, areas.begin() + kThresholdRank);
  return areas[kThresholdRank];
}

void PointMeter::sweep(int64_t length, int64_t threshold) {
  const int64_t last_start = last_start_of(series_, length);
  const Grader grade(length * capacity_);
  bands_.clear();
  ramps_.clear();
  BandSweep swept;
  for (size_t index = 0; index < series_.size(); ++index) {
    SlidingWindow window(series_[index], length, 0);
    RampAdder ramps(ramps_);
    if (last_start == 0) {  // The series has just one window, which gets weight 1.
      ramps_.push_back({grade(window.area()), grade(window.area()), 1});
    }
    do {
      const SlidingWindow last = sweep_band(window, last_start, threshold, swept);
      bands_.push_back({index, window, last.start(), swept.least_area});
      window = last;
      for (size_t at = 0; at < swept.below_count; ++at) {
        const int32_t from = grade(swept.first_areas[at]);
        const int32_t to = grade(swept.last_areas[at]);
        ramps.add({std::min(from, to), std::max(from, to), swept.lengths[at]});
      }
      if (swept.length_at_threshold > 0) {
        ramps_.push_back({grade(threshold), grade(threshold), swept.length_at_threshold});
      }
    } while (window.start() < last_start);
  }
}

UtilizationPoint PointMeter::measure(int64_t length, int64_t threshold) {
  const int64_t full_area = length * capacity_;
  const Grader grade(full_area);
  sweep(length, threshold);

  const int32_t lowest = grade(std::ranges::min(bands_, {}, &Band::least_area).least_area);
  // Add one, because rounding may have moved some weight from below the threshold into the next
  // grade.
  const int32_t highest = std::max(grade(threshold), lowest) + 1;
  const TotalWeight total =
      static_cast<TotalWeight>(std::max<int64_t>(last_start_of(series_, length), 1)) *
      series_.size();
  const QuantileGrades grades = quantile_grades(ramps_, total, lowest, highest);
  if (grades.back() > highest && threshold < full_area) {
    return measure(length, full_area);
  }

  UtilizationPoint point{.window = Nanos(length), .worst = choose_worst_windows(bands_, full_area)};
  point.minimum = point.worst.front().utilization;
  for (size_t index = 0; index < grades.size(); ++index) {
    point.quantiles[index] =
        grades[index] == lowest ? point.minimum : static_cast<double>(grades[index]) / kFullGrade;
  }
  return point;
}

}  // namespace phaseprof
