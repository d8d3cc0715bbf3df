// The weight at or below a grade is that of the ramps that have ended, plus a linear function for
// those still open. So a ramp changes two bins of a histogram, however many it spans, and running
// sums give the weight at the top of every bin. One histogram finds the bin of each quantile, and
// another, of that bin alone, finds the grade.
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
    bins_.resize(count_ + 1);  // The last takes whatever is too high.
  }

  void add(std::span<const Ramp> ramps) {
    for (const Ramp& ramp : ramps) {
      Bin& opening = bin_of(ramp.low);
      Bin& ending = bin_of(ramp.high);
      // A ramp within one bin is never seen open, and would only add rounding errors.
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

  // The lowest grade of the first bin at whose top `share` of `total` has been reached.
  std::optional<int32_t> find(double share, TotalWeight total) const {
    // In integers, because one idle thread of a hundred is exactly 1%, and to fall short of that by
    // a rounding error would give the utilization of the next thread instead.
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

// A bin for each grade. Most ramps lie wholly below or above, and are sorted out without a branch.
Histogram magnify(std::span<const Ramp> ramps, int32_t lowest, int32_t highest) {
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
        fine = magnify(ramps, grade, top);
        magnified = grade;
      }
      grade = fine->find(share, total).value_or(top);
    }
    grades[index] = std::min(grade, highest + 1);
  }
  return grades;
}

}  // namespace phaseprof
