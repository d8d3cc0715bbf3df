// The weight at or below a grade has two parts: the whole weight of the ramps that end by that
// grade, and a linear function of the grade for each ramp that spans it (an open ramp). So a ramp
// needs to update only the two histogram bins where it starts and ends, and running sums then give
// the cumulative weight at the top of every bin. A coarse histogram finds the bin of each quantile,
// and a fine histogram of that one bin finds the exact grade.
#include "analysis/utilization/ramp_quantiles.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <vector>

namespace phaseprof {
namespace {

constexpr int kBinBits = 11;
static_assert(kFullGrade + 1 < 1 << (2 * kBinBits), "Two histograms must reach a single grade");

class Histogram {
 public:
  // Each bin holds 2 ** `shift` grades.
  Histogram(int32_t lowest, int32_t highest, int shift)
      : lowest_(lowest), shift_(shift), count_(((highest - lowest) >> shift) + 1) {
    bins_.resize(count_ + 1);  // The extra bin collects the grades above `highest`.
  }

  void add(std::span<const Ramp> ramps) {
    for (const Ramp& ramp : ramps) {
      Bin& opening = bin_of(ramp.low);
      Bin& ending = bin_of(ramp.high);
      // A ramp that starts and ends in one bin is never open at the top of a bin. Adding and
      // subtracting its slope would only cause rounding errors.
      const int64_t open_weight = ramp.weight * static_cast<int64_t>(&opening != &ending);
      const double slope = static_cast<double>(open_weight) / std::max(ramp.high - ramp.low, 1);
      const double offset = slope * (lowest_ - ramp.low);
      opening.slope += slope;
      opening.offset += offset;
      ending.slope -= slope;
      ending.offset -= offset;
      ending.ended += ramp.weight;
    }
  }

  void add_below(TotalWeight weight) { bins_.front().ended += weight; }

  // Finds the first bin whose cumulative weight reaches `share` of `total`, and returns its lowest
  // grade.
  std::optional<int32_t> find(double share, TotalWeight total) const {
    // Integers keep ties exact. One idle thread out of a hundred is exactly 1% of the weight, and
    // missing that by a rounding error would return the next thread's utilization instead.
    constexpr int64_t kMillion = 1'000'000;
    TotalWeight missing = total * std::llround(share * kMillion);
    double slope = 0;
    double offset = 0;
    for (int32_t index = 0; index < count_; ++index) {
      missing -= bins_[index].ended * kMillion;
      slope += bins_[index].slope;
      offset += bins_[index].offset;
      const double open = offset + slope * (((index + 1) << shift_) - 1);
      if (missing <= 0 || open * kMillion >= static_cast<double>(missing)) {
        return lowest_ + (index << shift_);
      }
    }
    return std::nullopt;
  }

 private:
  struct Bin {
    TotalWeight ended = 0;
    double slope = 0;
    double offset = 0;
  };

  Bin& bin_of(int32_t grade) { return bins_[std::clamp((grade - lowest_) >> shift_, 0, count_)]; }

  int32_t lowest_;
  int shift_;
  int32_t count_;
  std::vector<Bin> bins_;
};

// Builds the fine histogram, with one bin for each grade. Most ramps lie wholly outside its range,
// and they are filtered out without a branch.
Histogram fine_histogram(std::span<const Ramp> ramps, int32_t lowest, int32_t highest) {
  Histogram histogram(lowest, highest, 0);
  std::array<Ramp, 256> within;
  TotalWeight below = 0;
  for (size_t first = 0; first < ramps.size(); first += within.size()) {
    size_t count = 0;
    for (const Ramp& ramp : ramps.subspan(first, std::min(within.size(), ramps.size() - first))) {
      within[count] = ramp;
      count += static_cast<size_t>(ramp.high >= lowest) & static_cast<size_t>(ramp.low <= highest);
      below += ramp.weight * static_cast<int64_t>(ramp.high < lowest);
    }
    histogram.add({within.data(), count});
  }
  histogram.add_below(below);
  return histogram;
}

}  // namespace

QuantileGrades quantile_grades(std::span<const Ramp> ramps, TotalWeight total, int32_t lowest,
                               int32_t highest) {
  const auto shift =
      static_cast<int>(std::bit_width(static_cast<uint32_t>(highest - lowest) >> kBinBits));
  Histogram coarse(lowest, highest, shift);
  coarse.add(ramps);
  QuantileGrades grades{};
  std::optional<Histogram> fine;
  int32_t magnified = -1;
  for (size_t index = 0; index < grades.size(); ++index) {
    const double share = kUtilizationQuantiles[index];
    int32_t grade = coarse.find(share, total).value_or(highest + 1);
    if (shift > 0 && grade <= highest) {
      const int32_t top = grade + (1 << shift) - 1;
      if (grade != magnified) {
        fine = fine_histogram(ramps, grade, top);
        magnified = grade;
      }
      grade = fine->find(share, total).value_or(top);
    }
    grades[index] = std::min(grade, highest + 1);
  }
  return grades;
}

}  // namespace phaseprof
