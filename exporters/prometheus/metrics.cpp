#include "exporters/prometheus/metrics.h"

#include <prometheus/text_serializer.h>
#include <sys/wait.h>

#include <algorithm>
#include <set>

#include "analysis/totals/phase_totals.h"
#include "model/category_cpu.h"
#include "model/keys.h"
#include "model/markers.h"

namespace phaseprof {
namespace {

using namespace std::chrono_literals;
using prometheus::Labels;

constexpr Nanos kSeriesLifetime = 6h;
constexpr Nanos kExpiryInterval = 10min;
// In the order of their enums.
constexpr std::array<const char*, 3> kWindowOutcomeNames = {"written", "failed", "lost"};
constexpr std::array<const char*, 2> kRestartReasonNames = {"failure", "renewal"};

const std::vector<double>& duration_buckets() {
  static const std::vector<double> seconds = {0.001, 0.01, 0.03, 0.1, 0.3, 1,
                                              3,     10,   30,   100, 300, 1000};
  return seconds;
}

const std::vector<double>& memory_buckets() {
  static const std::vector<double> bytes = {0x1p22, 0x1p24, 0x1p26, 0x1p27, 0x1p28, 0x1p29,
                                            0x1p30, 0x1p31, 0x1p32, 0x1p33, 0x1p34, 0x1p36};
  return bytes;
}

const std::vector<double>& build_buckets() {
  static const std::vector<double> seconds = {1,   3,   10,   30,   60,   120,
                                              300, 600, 1200, 1800, 3600, 7200};
  return seconds;
}

std::string label_value(std::string_view words) {
  std::string value(words);
  std::ranges::replace(value, ' ', '_');
  return value;
}

// `process` is null if the program was replaced by another exec.
std::string outcome_of(const ProcessRow* process) {
  if (process == nullptr) {
    return "replaced";
  }
  if (WIFSIGNALED(process->wait_status.value_or(0))) {
    return process->oom_killed ? "oom_killed" : "killed";
  }
  return process->wait_status == 0 ? "success" : "failure";
}

void raise_to(prometheus::Counter& counter, double total) {
  counter.Increment(std::max(total - counter.Value(), 0.0));
}

}  // namespace

Metrics::Counters& Metrics::counters(const std::string& name, const std::string& help) {
  return prometheus::BuildCounter().Name("phaseprof_" + name).Help(help).Register(registry_);
}

Metrics::Histograms& Metrics::histograms(const std::string& name, const std::string& help) {
  return prometheus::BuildHistogram().Name("phaseprof_" + name).Help(help).Register(registry_);
}

prometheus::Gauge& Metrics::gauge(const std::string& name, const std::string& help,
                                  const Labels& labels) {
  return prometheus::BuildGauge()
      .Name("phaseprof_" + name)
      .Help(help)
      .Register(registry_)
      .Add(labels);
}

Metrics::Metrics(const std::string& version, const std::string& kernel,
                 ToolRanking::IsBuildTool is_build_tool)
    : ranking_(std::move(is_build_tool)),
      phase_duration_(histograms("phase_duration_seconds", "Wall time of phases that ended.")),
      phase_peak_(histograms("phase_peak_rss_bytes", "Peak memory of phases that ended.")),
      tool_duration_(histograms("tool_duration_seconds", "Wall time of runs that ended.")),
      tool_peak_(histograms("tool_peak_rss_bytes", "Peak memory of runs that ended.")),
      step_duration_(histograms("step_duration_seconds", "Wall time of build steps that ended.")),
      step_peak_(
          histograms("step_peak_rss_bytes", "Peak summed memory of build steps that ended.")),
      build_duration_(histograms("build_duration_seconds", "Wall time of builds that succeeded.")),
      builds_(counters("builds_total", "Builds that were kept.")),
      build_cpu_(counters("build_cpu_seconds_total", "CPU time of builds that were kept.")),
      step_waits_(counters("step_wait_seconds_total",
                           "Time in which no process of a build step could run.")),
      phase_cpu_(counters("phase_cpu_seconds_total", "CPU time, less that of inner phases.")),
      phase_runqueue_(counters("phase_runqueue_seconds_total",
                               "Time waiting for a CPU, less that of inner phases.")),
      phase_faults_(
          counters("phase_page_faults_total", "Page faults, less those of inner phases.")),
      tool_cpu_(counters("tool_cpu_seconds_total", "CPU time.")),
      oom_kills_(counters("tool_oom_kills_total", "Processes killed for want of memory.")),
      runs_(counters("tool_runs_total", "Runs that ended.")),
      unmatched_(counters("marker_unmatched_runs_total",
                          "Runs of a tool that lacks a preset marker's function.")),
      samples_(counters("samples_total", "Samples, by what became of their stack.")),
      events_lost_(counters("events_lost_total", "Events that were lost.")),
      phases_missed_(counters("phases_missed_total", "Runs whose phases may be missing.")),
      degraded_(counters("degraded_total", "Times that detail was given up.")),
      windows_(counters("windows_total", "Windows that ended.")),
      reloads_(counters("reloads_total", "Times that the config was read again.")),
      restarts_(counters("pipeline_restarts_total",
                         "Times that recording began afresh without a reload.")),
      evicted_windows_(counters("windows_evicted_total",
                                "Old windows that were deleted early, because the disk was full.")
                           .Add({})),
      build_failures_(
          counters("build_write_failures_total", "Times that builds could not be kept.").Add({})),
      marker_hits_(counters("marker_hits_total", "Traps of markers, in any process.").Add({})),
      overflows_(
          counters("series_overflows_total", "Updates that went to 'other' for want of a series.")
              .Add({})),
      own_cpu_(counters("overhead_cpu_seconds_total", "CPU time of the service and its helpers.")
                   .Add({})),
      series_count_(gauge("series", "Series that count against the limit.")),
      series_limit_(gauge("series_limit", "The configured limit of series.")),
      probes_(gauge("probes_attached", "Probed instructions.")),
      memory_(gauge("memory_bytes", "Resident memory of the service and its helpers.")),
      state_(gauge("state_bytes", "Size of the windows and builds that are kept.")),
      target_present_(
          gauge("target_present",
                "1 if the followed cgroup exists or the whole host is followed, else 0.")) {
  gauge("build_info", "Always 1.", {{"version", version}, {"kernel", kernel}}).Set(1);
  // Create these series at 0, because Prometheus sees no increase in a counter that first appears
  // at 1.
  for (const std::string_view reason : kMissReasonNames) {
    phases_missed_.Add({{"reason", std::string(reason)}});
  }
  for (const char* outcome : kWindowOutcomeNames) {
    windows_.Add({{"outcome", outcome}});
  }
  for (const char* reason : kRestartReasonNames) {
    restarts_.Add({{"reason", reason}});
  }
  for (const char* outcome : {"applied", "refused"}) {
    reloads_.Add({{"outcome", outcome}});
  }
}

void Metrics::begin_run(size_t max_series, const std::vector<std::string>& owner_labels,
                        std::vector<std::string> details) {
  details_ = std::move(details);
  series_.configure(max_series, owner_labels);
  series_limit_.Set(static_cast<double>(max_series));
  usage_deltas_ = {};
  totals_.clear();
}

Labels Metrics::labels_of(const Owner& owner, const std::string& tool,
                          std::initializer_list<Labels::value_type> more) const {
  Labels labels = owner;
  for (const std::string& detail : details_) {
    labels.erase(detail);
  }
  labels["tool"] = tool;
  labels.insert(more);
  return labels;
}

void Metrics::charge(const ExecRow& exec, const PhaseRow* phase,
                     const UsageDeltas::Amounts& amounts) {
  if (amounts == UsageDeltas::Amounts{}) {
    return;
  }
  const auto [cpu_ns, runqueue_ns, page_faults] = amounts;
  Labels labels = labels_of(exec.owner, exec.tool);
  series_.counter(tool_cpu_, labels).Increment(to_seconds(Nanos(cpu_ns)));
  if (phase == nullptr) {
    series_.counter(oom_kills_, labels);
  }
  labels["phase"] = phase != nullptr ? phase->name : kNoPhase;
  labels["category"] = phase != nullptr ? phase->category : exec.category;
  int64_t optimizing_ns = 0;
  if (phase != nullptr && phase->category == "codegen") {
    CategoryCpu cpu{};
    cpu[category_index("codegen")] = cpu_ns;
    optimizing_ns = correct_by_passes(exec, cpu)[category_index("optimize")];
  }
  series_.counter(phase_cpu_, labels).Increment(to_seconds(Nanos(cpu_ns - optimizing_ns)));
  series_.counter(phase_runqueue_, labels).Increment(to_seconds(Nanos(runqueue_ns)));
  series_.counter(phase_faults_, labels).Increment(static_cast<double>(page_faults));
  if (optimizing_ns > 0) {
    labels["category"] = "optimize";
    series_.counter(phase_cpu_, labels).Increment(to_seconds(Nanos(optimizing_ns)));
  }
}

void Metrics::observe_phases(const Batch& batch) {
  absl::flat_hash_map<ExecId, const ExecRow*> execs;
  for (const Rows* rows : {&batch.rows, &batch.open}) {
    for (const ExecRow& exec : rows->execs) {
      execs[exec.id] = &exec;
    }
  }
  for (const PhaseRow& phase : batch.rows.phases) {
    const ExecRow* exec = execs[phase.exec_id];
    // An estimated instance may be several calls in a row, so its length says little.
    if (exec != nullptr && phase.ending < PhaseEnding::kStillRunning &&
        !phase.has_estimated_bounds) {
      const Labels labels = labels_of(exec->owner, exec->tool, {{"phase", phase.name}});
      series_.histogram(phase_duration_, labels, duration_buckets())
          .Observe(to_seconds(phase.end - phase.start));
      series_.histogram(phase_peak_, labels, memory_buckets())
          .Observe(static_cast<double>(phase.used.peak_rss_bytes.value_or(0)));
    }
  }
}

// A process ends in the same batch as its last exec.
void Metrics::observe_runs(const Batch& batch) {
  absl::flat_hash_map<ProcessId, const ProcessRow*> ended;
  for (const ProcessRow& process : batch.rows.processes) {
    ended[process.id] = &process;
  }
  for (size_t at = batch.rows.execs.size(); at-- > 0;) {
    const ExecRow& exec = batch.rows.execs[at];
    const ProcessRow* process = std::exchange(ended[exec.process_id], nullptr);
    const std::string outcome = outcome_of(process);
    if (outcome == "oom_killed") {
      series_.counter(oom_kills_, labels_of(exec.owner, exec.tool)).Increment();
    }
    if (exec.inherited || (process != nullptr && !process->wait_status)) {
      continue;
    }
    const Labels labels = labels_of(exec.owner, exec.tool);
    series_.counter(runs_, labels_of(exec.owner, exec.tool, {{"outcome", outcome}})).Increment();
    series_.histogram(tool_duration_, labels, duration_buckets())
        .Observe(to_seconds(exec.end - exec.start));
    if (exec.used.peak_rss_bytes) {
      series_.histogram(tool_peak_, labels, memory_buckets())
          .Observe(static_cast<double>(*exec.used.peak_rss_bytes));
    }
  }
}

void Metrics::observe_steps(const Batch& batch) {
  for (const StepRow& step : batch.rows.steps) {
    for (size_t reason = 0; reason < kWaitReasonNames.size(); ++reason) {
      if (const Measure& waited = step.wait_ns.at(reason)) {
        step_waits_.Add({{"reason", std::string(kWaitReasonNames.at(reason))}})
            .Increment(to_seconds(Nanos(*waited)));
      }
    }
    if (!step.wait_status) {
      continue;
    }
    Labels labels = labels_of(step.owner, step.tool);
    labels["kind"] = kStepKindNames.at(raw(step.kind));
    labels["cache"] = step.cache ? kCacheResultNames.at(raw(*step.cache)) : "none";
    series_.histogram(step_duration_, labels, duration_buckets()).Observe(to_seconds(step.wall));
    series_.histogram(step_peak_, labels, memory_buckets())
        .Observe(static_cast<double>(step.peak_rss_bytes));
  }
}

void Metrics::observe_coverage(const Batch& batch) {
  for (size_t outcome = 0; outcome < kStackOutcomeNames.size(); ++outcome) {
    samples_.Add({{"outcome", label_value(kStackOutcomeNames[outcome])}})
        .Increment(static_cast<double>(batch.samples_by_outcome[outcome]));
  }
  for (const auto& [name, total] : batch.totals) {
    const auto more = static_cast<double>(total - std::exchange(totals_[name], total));
    const std::string reason = name.substr(name.find('.') + 1);
    if (name.starts_with(counter::kLostSamples)) {
      samples_.Add({{"outcome", "lost"}}).Increment(more);
    } else if (name.starts_with(counter::kLostEvents)) {
      events_lost_.Add({{"reason", reason}}).Increment(more);
    } else if (name.starts_with(counter::kDegraded)) {
      degraded_.Add({{"reason", reason}}).Increment(more);
    } else if (name == counter::kMarkerHits) {
      marker_hits_.Increment(more);
    }
  }
  std::set<std::pair<ExecId, std::string_view>> missed;
  for (const MissedRow& row : batch.rows.missed) {
    phases_missed_.Add({{"reason", row.reason}})
        .Increment(missed.emplace(row.exec_id, row.reason).second ? 1 : 0);
  }
  for (const auto& [tool, preset, marker] : batch.unmatched) {
    series_.counter(unmatched_, {{"tool", tool}, {"preset", preset}, {"marker", marker}})
        .Increment();
  }
}

void Metrics::observe(const Batch& batch) {
  ranking_.observe(batch, now());
  usage_deltas_.post(batch, [this](const ExecRow& exec, const PhaseRow* phase,
                                   const auto& amounts) { charge(exec, phase, amounts); });
  observe_phases(batch);
  observe_runs(batch);
  observe_steps(batch);
  observe_coverage(batch);
  if (now() >= next_expiry_) {
    next_expiry_ = now() + kExpiryInterval;
    series_.remove_unused_since(now() - kSeriesLifetime);
  }
  series_count_.Set(static_cast<double>(series_.size()));
  raise_to(overflows_, static_cast<double>(series_.overflows()));
}

// A configure script or a build tool can have any name, so only the first few get their own series.
void Metrics::count_build(const KeptBuild& build) {
  constexpr size_t kMaxDrivers = 32;
  std::string driver = build.driver.empty() ? "none" : build.driver;
  {
    const std::scoped_lock lock(health_mutex_);
    driver = drivers_.contains(driver) || drivers_.size() < kMaxDrivers ? driver : "other";
    drivers_.insert(driver);
  }
  builds_
      .Add({{"driver", driver},
            {"outcome", std::string(build.outcome())},
            {"bound", build.bound.empty() ? "unknown" : build.bound}})
      .Increment();
  build_cpu_.Add({{"driver", driver}}).Increment(to_seconds(Nanos(build.cpu_ns)));
  if (build.exit_status == 0 && !build.is_cut) {
    build_duration_.Add({{"driver", driver}}, build_buckets()).Observe(to_seconds(build.wall));
  }
}

void Metrics::count_build_failure() {
  build_failures_.Increment();
}

void Metrics::count_window(WindowOutcome outcome) {
  windows_.Add({{"outcome", kWindowOutcomeNames.at(raw(outcome))}}).Increment();
}

void Metrics::count_evicted_windows(size_t count) {
  evicted_windows_.Increment(static_cast<double>(count));
}

void Metrics::count_restart(RestartReason reason) {
  restarts_.Add({{"reason", kRestartReasonNames.at(raw(reason))}}).Increment();
}

void Metrics::count_reload(bool is_applied) {
  reloads_.Add({{"outcome", is_applied ? "applied" : "refused"}}).Increment();
}

std::string Metrics::scrape(const Health& health) {
  // The lock also serializes scrapes, so that many scrapers do not each hold a copy of all the
  // metrics.
  const std::scoped_lock lock(health_mutex_);
  raise_to(own_cpu_, to_seconds(health.cpu));
  memory_.Set(static_cast<double>(health.memory_bytes));
  state_.Set(static_cast<double>(health.state_bytes));
  probes_.Set(static_cast<double>(health.probes));
  target_present_.Set(health.is_target_present ? 1 : 0);
  const prometheus::TextSerializer serializer;
  return serializer.Serialize(registry_.Collect());
}

}  // namespace phaseprof
