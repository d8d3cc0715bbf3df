// How the builds of each repository, directory or other group have changed over time.
#pragma once

#include <functional>
#include <optional>

#include "model/service_rows.h"
#include "store/build_index.h"

namespace phaseprof {

// The first build of a lasting change.
struct TrendChange {
  struct Cause {
    SubjectKind kind = SubjectKind::kFile;
    std::string name;
    double more_cpu_seconds = 0;  // In an average build. It is negative for a saving.
  };

  KeptBuild build;
  std::string metric;  // "cpu_seconds", "peak_concurrent_rss_bytes" or "wall_seconds".
  double before = 0;
  double after = 0;
  std::string earlier_toolchains;  // Empty unless they differ from the build's.
  std::vector<Cause> causes;       // The greatest first.
};

// The builds of one group in one period. A change begins a row of its own.
struct TrendRow {
  std::string group;
  Nanos start{};  // Of the period, or of the build that changed.
  int64_t builds = 0;
  int64_t failed_builds = 0;
  // Medians over the builds that succeeded and were seen whole, if there were any.
  std::optional<double> wall_seconds;
  std::optional<double> cpu_seconds;
  std::optional<double> peak_rss_bytes;
  std::optional<double> cache_hit_percent;
  std::optional<TrendChange> change;
};

using CauseReader = std::function<std::vector<CauseRow>(const KeptBuild&)>;

// The rows are sorted by group and then by time. Builds that lack the label are left out.
std::vector<TrendRow> find_trend(const std::vector<KeptBuild>& builds, const std::string& label,
                                 Nanos period, const CauseReader& read_causes);

}  // namespace phaseprof
