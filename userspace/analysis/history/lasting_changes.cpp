#include "analysis/history/lasting_changes.h"

#include <algorithm>
#include <cmath>
#include <optional>

namespace phaseprof {
namespace {

constexpr size_t kComparedValues = 10;  // On each side, at most.
constexpr double kLeastRatio = 1.25;
// The medians must be this many times as far apart as a usual value is from its own median.
constexpr double kLeastSeparation = 6;

struct SplitTest {
  size_t most_later = 0;
  // Of all pairs of a value before and a value after, this share must differ in the same direction.
  double least_agreement = 0;
};

// Many values outweigh a few odd ones. A change that was soon undone has only few, which must
// agree.
constexpr SplitTest kLongTest = {kComparedValues, 0.85};
constexpr SplitTest kShortTest = {kLastingValues, 1};

struct Split {
  LastingChange change;
  std::span<const double> earlier;
  std::span<const double> later;
};

std::optional<Split> try_split(std::span<const double> values, size_t since, size_t at,
                               const SplitTest& test, double floor) {
  const size_t count = std::min(at - since, kComparedValues);
  const std::span earlier = values.subspan(at - count, count);
  const std::span later = values.subspan(at, std::min(values.size() - at, test.most_later));
  const double before = median_of({earlier.begin(), earlier.end()});
  const double after = median_of({later.begin(), later.end()});
  const auto [low, high] = std::minmax(before, after);
  if (high - low < floor || high < kLeastRatio * low) {
    return std::nullopt;
  }
  std::vector<double> deviations;
  double agreeing = 0;
  for (const double one : earlier) {
    deviations.push_back(std::abs(one - before));
    agreeing += static_cast<double>(std::ranges::count_if(
        later, [&](double other) { return (other - one) * (after - before) > 0; }));
  }
  for (const double other : later) {
    deviations.push_back(std::abs(other - after));
  }
  if (agreeing < test.least_agreement * static_cast<double>(earlier.size() * later.size()) ||
      high - low < kLeastSeparation * median_of(deviations)) {
    return std::nullopt;
  }
  return Split{{at, before, after}, earlier, later};
}

// The test above already passes a value or two before the change. This finds the position that
// leaves the fewest values nearer to the other side's level.
size_t best_position(std::span<const double> values, const Split& split) {
  const auto [at, before, after] = split.change;
  size_t best = at;
  int misplaced = 0;
  int fewest = 0;
  for (size_t next = at; next < at + split.later.size(); ++next) {
    misplaced += std::abs(values[next] - after) < std::abs(values[next] - before) ? 1 : -1;
    if (misplaced <= fewest) {
      fewest = misplaced;
      best = next + 1;
    }
  }
  return best;
}

}  // namespace

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values.empty() ? 0 : (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::vector<LastingChange> find_lasting_changes(std::span<const double> values, double floor) {
  std::vector<LastingChange> changes;
  size_t since = 0;
  for (size_t at = kLastingValues; at + kLastingValues <= values.size(); ++at) {
    std::optional<Split> split = try_split(values, since, at, kLongTest, floor);
    split = split ? split : try_split(values, since, at, kShortTest, floor);
    if (split && best_position(values, *split) == at) {
      changes.push_back(split->change);
      since = at;
      at += kLastingValues - 1;
    }
  }
  return changes;
}

}  // namespace phaseprof
