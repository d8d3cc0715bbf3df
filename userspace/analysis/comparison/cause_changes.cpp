#include "analysis/comparison/cause_changes.h"

#include <cmath>

#include "analysis/comparison/name_matching.h"

namespace phaseprof {
namespace {

using CauseEntry = Runs::Causes::value_type;

// Thousands of causes are compared, so a smaller figure would name some by chance.
constexpr double kCauseDeviations = 5;
constexpr int kMaxIncluders = 64;

struct CausePair {
  std::array<const CauseEntry*, 2> entries{};  // One may be null.
  CauseChange change;

  double growth() const { return change.new_seconds - change.base_seconds; }
  size_t costlier_side() const { return growth() > 0 ? 1 : 0; }
};

class CauseComparer {
 public:
  CauseComparer(const Runs& base, const Runs& now, double floor_seconds, double drift)
      : sides_{&base, &now}, floor_seconds_(floor_seconds), drift_(drift) {}

  std::vector<CausePair> changed(SubjectKind kind, Runs::Causes Runs::*causes) const {
    auto [pairs, left] = match_names(sides_[0]->*causes, sides_[1]->*causes);
    for (const CauseEntry* entry : left[0]) {
      pairs.push_back({entry, nullptr});
    }
    for (const CauseEntry* entry : left[1]) {
      pairs.push_back({nullptr, entry});
    }
    std::vector<CausePair> changes;
    for (const auto& entries : pairs) {
      if (std::optional<CausePair> pair = compare_pair(kind, entries)) {
        changes.push_back(std::move(*pair));
      }
    }
    return changes;
  }

  // Drops each header whose change is that of another header.
  void keep_only_origins(std::vector<CausePair>& headers) const {
    absl::flat_hash_map<const CauseEntry*, const CausePair*> changed;
    for (const CausePair& pair : headers) {
      changed[pair.entries[pair.costlier_side()]] = &pair;
    }
    absl::flat_hash_set<const CausePair*> carried_along;
    absl::flat_hash_map<const CausePair*, double> growth_below;
    for (const CausePair& pair : headers) {
      const Runs::Causes& all = sides_[pair.costlier_side()]->headers;
      bool is_nearest = true;
      auto above = all.find(pair.change.includer);
      for (int depth = 0; above != all.end() && depth < kMaxIncluders; ++depth) {
        if (const auto found = changed.find(&*above);
            found != changed.end() && found->second != &pair) {
          growth_below[found->second] += std::exchange(is_nearest, false) ? pair.growth() : 0;
          if (found->second->change.changed_steps) {
            carried_along.insert(&pair);
          }
        }
        above = all.find(above->second.includer);
      }
    }
    std::vector<CausePair> origins;
    for (const CausePair& pair : headers) {
      if (!carried_along.contains(&pair) &&
          (pair.change.changed_steps || growth_below[&pair] / pair.growth() < 0.5)) {
        origins.push_back(pair);
      }
    }
    headers = std::move(origins);
  }

 private:
  std::optional<CausePair> compare_pair(SubjectKind kind,
                                        const std::array<const CauseEntry*, 2>& entries) const {
    std::array<double, 2> seconds{};
    std::array<double, 2> steps{};
    double variance = 0;
    for (size_t side = 0; side < 2; ++side) {
      const auto runs = static_cast<double>(sides_[side]->runs.size());
      const Runs::Cause* cause = entries[side] != nullptr ? &entries[side]->second : nullptr;
      seconds[side] = cause != nullptr ? cause->seconds / runs : 0;
      steps[side] = cause != nullptr ? static_cast<double>(cause->steps) / runs : 0;
      // Even a count of 0 is uncertain by about one sample.
      const double period = sides_[side]->longest_period_seconds;
      variance += (seconds[side] * period + period * period) / runs;
    }
    const size_t high = seconds[1] > seconds[0] ? 1 : 0;
    const size_t low = 1 - high;
    if (!(seconds[high] - seconds[low] >
          std::max(
              {floor_seconds_, kCauseDeviations * std::sqrt(variance), drift_ * seconds[low]}))) {
      return std::nullopt;
    }
    const auto& [name, cause] = *entries[high];
    // The part of the change that the further steps would make, at the same cost in each.
    const double by_steps = seconds[high] * (1 - steps[low] / steps[high]);
    return CausePair{
        entries,
        {kind, entries[1] != nullptr ? entries[1]->first : name, seconds[0], seconds[1],
         std::llround(std::ceil(steps[0])), std::llround(std::ceil(steps[1])),
         by_steps >= (seconds[high] - seconds[low]) / 2, cause.includer, cause.line}};
  }

  std::array<const Runs*, 2> sides_;
  double floor_seconds_;
  double drift_;
};

}  // namespace

std::vector<CauseChange> compare_causes(const Runs& base, const Runs& now, double floor_seconds,
                                        double drift) {
  const CauseComparer comparer(base, now, floor_seconds, drift);
  std::array lists = {comparer.changed(SubjectKind::kFile, &Runs::headers),
                      comparer.changed(SubjectKind::kTemplate, &Runs::templates),
                      comparer.changed(SubjectKind::kFunction, &Runs::compiled)};
  comparer.keep_only_origins(lists[0]);
  std::vector<CauseChange> changes;
  for (std::vector<CausePair>& list : lists) {
    for (CausePair& pair : list) {
      changes.push_back(std::move(pair.change));
    }
  }
  std::ranges::sort(changes, {}, [](const CauseChange& each) {
    return std::tuple(-std::abs(each.new_seconds - each.base_seconds), std::string_view(each.name),
                      each.kind);
  });
  return changes;
}

}  // namespace phaseprof
