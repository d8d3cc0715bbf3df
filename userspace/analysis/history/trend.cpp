#include "analysis/history/trend.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "analysis/history/lasting_changes.h"

namespace phaseprof {
namespace {

using KeptBuilds = std::vector<const KeptBuild*>;

struct TrendMetric {
  const char* name;
  double floor;  // Smaller changes are not worth a look.
  double (*of)(const KeptBuild&);
};

// Where several change at once, the first is reported. Wall time is last, as it follows the others.
constexpr std::array<TrendMetric, 3> kTrendMetrics = {{
    {"cpu_seconds", 0.25, [](const KeptBuild& build) { return to_seconds(Nanos(build.cpu_ns)); }},
    {"peak_concurrent_rss_bytes", 64 << 20,
     [](const KeptBuild& build) { return static_cast<double>(build.peak_rss_bytes.value_or(0)); }},
    {"wall_seconds", 1, [](const KeptBuild& build) { return to_seconds(build.wall); }},
}};

bool is_comparable(const KeptBuild* build) {
  return build->exit_status == 0 && !build->is_cut;
}

std::vector<double> measure_all(const KeptBuilds& builds, const TrendMetric& metric) {
  std::vector<double> values;
  values.reserve(builds.size());
  for (const KeptBuild* build : builds) {
    values.push_back(metric.of(*build));
  }
  return values;
}

// `around` has as many builds before the change as from it on.
std::vector<TrendChange::Cause> explain_change(std::span<const KeptBuild* const> around,
                                               const CauseReader& read_causes) {
  constexpr size_t kNamedCauses = 3;
  constexpr double kLeastShare = 0.1;
  const size_t half = around.size() / 2;
  std::map<std::pair<SubjectKind, std::string>, double> changes;
  double whole = 0;
  for (size_t at = 0; at < around.size(); ++at) {
    const double weight = (at < half ? -1 : 1) / static_cast<double>(half);
    whole += weight * to_seconds(Nanos(around[at]->cpu_ns));
    for (const CauseRow& row : read_causes(*around[at])) {
      changes[{row.kind, row.name}] += weight * to_seconds(Nanos(row.cpu_ns));
    }
  }
  std::vector<TrendChange::Cause> causes;
  for (const auto& [cause, seconds] : changes) {
    if (seconds / whole >= kLeastShare) {
      causes.push_back({cause.first, cause.second, seconds});
    }
  }
  std::ranges::stable_sort(causes, std::greater(),
                           [](const auto& cause) { return std::abs(cause.more_cpu_seconds); });
  causes.resize(std::min(causes.size(), kNamedCauses));
  return causes;
}

// By their first builds.
std::map<const KeptBuild*, TrendChange> find_changes(KeptBuilds builds,
                                                     const CauseReader& read_causes) {
  std::erase_if(builds, std::not_fn(is_comparable));
  std::map<const KeptBuild*, TrendChange> changes;
  std::vector<bool> is_near_change(builds.size());
  for (const TrendMetric& metric : kTrendMetrics) {
    for (const auto& [first, before, after] :
         find_lasting_changes(measure_all(builds, metric), metric.floor)) {
      if (is_near_change[first]) {
        continue;
      }
      std::fill_n(is_near_change.begin() + static_cast<ptrdiff_t>(first) - 2, 5, true);
      TrendChange& change = changes[builds[first]] = {*builds[first], metric.name, before, after};
      if (builds[first - 1]->toolchains != builds[first]->toolchains) {
        change.earlier_toolchains = builds[first - 1]->toolchains;
      }
      if (&metric == kTrendMetrics.data()) {
        change.causes = explain_change(
            std::span(builds).subspan(first - kLastingValues, 2 * kLastingValues), read_causes);
      }
    }
  }
  return changes;
}

void sum_up_period(KeptBuilds builds, TrendRow& row) {
  double hits = 0;
  double lookups = 0;
  for (const KeptBuild* build : builds) {
    ++row.builds;
    row.failed_builds += build->exit_status.value_or(0) != 0 ? 1 : 0;
    hits += static_cast<double>(build->cache_hits);
    lookups += static_cast<double>(build->cache_hits + build->cache_misses);
  }
  if (lookups > 0) {
    row.cache_hit_percent = 100 * hits / lookups;
  }
  std::erase_if(builds, std::not_fn(is_comparable));
  if (!builds.empty()) {
    row.cpu_seconds = median_of(measure_all(builds, kTrendMetrics[0]));
    row.peak_rss_bytes = median_of(measure_all(builds, kTrendMetrics[1]));
    row.wall_seconds = median_of(measure_all(builds, kTrendMetrics[2]));
  }
}

}  // namespace

std::vector<TrendRow> find_trend(const std::vector<KeptBuild>& builds, const std::string& label,
                                 Nanos period, const CauseReader& read_causes) {
  std::map<std::string, KeptBuilds> groups;
  for (const KeptBuild& build : builds) {
    groups[build.label(label)].push_back(&build);
  }
  groups.erase("");
  const auto period_of = [period](const KeptBuild* build) {
    return Nanos(build->start_unix_ns) / period * period;
  };
  std::vector<TrendRow> rows;
  for (auto& [group, own] : groups) {
    std::ranges::stable_sort(own, {}, &KeptBuild::start_unix_ns);
    const std::map<const KeptBuild*, TrendChange> changes = find_changes(own, read_causes);
    for (auto first = own.begin(); first != own.end();) {
      const auto last = std::find_if(first + 1, own.end(), [&](const KeptBuild* build) {
        return period_of(build) != period_of(*first) || changes.contains(build);
      });
      TrendRow& row = rows.emplace_back(TrendRow{group, period_of(*first)});
      if (const auto change = changes.find(*first); change != changes.end()) {
        row.start = Nanos((*first)->start_unix_ns);
        row.change = change->second;
      }
      sum_up_period({first, last}, row);
      first = last;
    }
  }
  return rows;
}

}  // namespace phaseprof
