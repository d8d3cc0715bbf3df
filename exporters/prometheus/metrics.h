#pragma once

#include <prometheus/gauge.h>

#include <map>
#include <set>
#include <string>

#include "analysis/totals/usage_deltas.h"
#include "exporters/prometheus/capped_series.h"
#include "model/batch.h"
#include "store/build_index.h"

namespace phaseprof {

// The service's own state at the time of a scrape.
struct Health {
  Nanos cpu{};
  size_t memory_bytes = 0;
  size_t state_bytes = 0;
  size_t probes = 0;
  bool is_target_present = true;
};

enum class WindowOutcome : uint8_t {
  kWritten,
  kFailed,  // It could not be written, or did not pass its check.
  kLost,    // It never ended, because the service was killed or a pipeline failed.
};

// Why the service replaced its pipeline, when no reload asked for it.
enum class RestartReason : uint8_t { kFailure, kRenewal };

// The service's metrics. Only one thread at a time may call begin_run() and observe(). Any thread
// may call the other methods.
class Metrics {
 public:
  Metrics(const std::string& version, const std::string& kernel,
          ToolRanking::IsBuildTool is_build_tool = {});

  // Before the first batch of each pipeline. `details` are the owner labels to leave out.
  void begin_run(size_t max_series, const std::vector<std::string>& owner_labels,
                 std::vector<std::string> details = {});
  void observe(const Batch& batch);

  void count_build(const KeptBuild& build);
  void count_build_failure();
  void count_window(WindowOutcome outcome);
  void count_evicted_windows(size_t count);
  void count_restart(RestartReason reason);
  void count_reload(bool is_applied);
  // In Prometheus's text format.
  std::string scrape(const Health& health);

 private:
  using Counters = prometheus::Family<prometheus::Counter>;
  using Histograms = prometheus::Family<prometheus::Histogram>;

  Counters& counters(const std::string& name, const std::string& help);
  Histograms& histograms(const std::string& name, const std::string& help);
  prometheus::Gauge& gauge(const std::string& name, const std::string& help,
                           const prometheus::Labels& labels = {});

  prometheus::Labels labels_of(
      const Owner& owner, const std::string& tool,
      std::initializer_list<prometheus::Labels::value_type> more = {}) const;
  void charge(const ExecRow& exec, const PhaseRow* phase, const UsageDeltas::Amounts& amounts);
  void observe_phases(const Batch& batch);
  void observe_runs(const Batch& batch);
  void observe_steps(const Batch& batch);
  void observe_coverage(const Batch& batch);

  prometheus::Registry registry_;
  ToolRanking ranking_;
  CappedSeries series_{ranking_};
  UsageDeltas usage_deltas_;
  std::map<std::string, int64_t> totals_;
  std::vector<std::string> details_;
  Nanos next_expiry_{};
  std::mutex health_mutex_;
  std::set<std::string> drivers_;  // Guarded by `health_mutex_`.

  Histograms& phase_duration_;
  Histograms& phase_peak_;
  Histograms& tool_duration_;
  Histograms& tool_peak_;
  Histograms& step_duration_;
  Histograms& step_peak_;
  Histograms& build_duration_;
  Counters& builds_;
  Counters& build_cpu_;
  Counters& step_waits_;
  Counters& phase_cpu_;
  Counters& phase_runqueue_;
  Counters& phase_faults_;
  Counters& tool_cpu_;
  Counters& oom_kills_;
  Counters& runs_;
  Counters& unmatched_;
  Counters& samples_;
  Counters& events_lost_;
  Counters& phases_missed_;
  Counters& degraded_;
  Counters& windows_;
  Counters& reloads_;
  Counters& restarts_;
  prometheus::Counter& evicted_windows_;
  prometheus::Counter& build_failures_;
  prometheus::Counter& marker_hits_;
  prometheus::Counter& overflows_;
  prometheus::Counter& own_cpu_;
  prometheus::Gauge& series_count_;
  prometheus::Gauge& series_limit_;
  prometheus::Gauge& probes_;
  prometheus::Gauge& memory_;
  prometheus::Gauge& state_;
  prometheus::Gauge& target_present_;
};

}  // namespace phaseprof
