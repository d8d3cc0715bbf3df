#include "analysis/totals/summary.h"

#include <set>

#include "analysis/totals/phase_totals.h"
#include "analysis/totals/process_totals.h"
#include "model/arithmetic.h"
#include "model/keys.h"

namespace phaseprof {
namespace {

Summary::Counts counters_under(const Recording& recording, std::string_view prefix) {
  Summary::Counts counts;
  for (const CounterRow& row : recording.rows().counters) {
    if (row.name.starts_with(prefix)) {
      counts[row.name.substr(prefix.size())] = row.value;
    }
  }
  return counts;
}

void count_samples(const Selection& selection, Summary& summary) {
  int64_t with_user_stack = 0;
  for (const SampleGroup& samples : selection.samples()) {
    const StackOutcome outcome = selection.recording().stack(samples.stack).outcome;
    summary.samples += samples.count;
    summary.stacks.at(raw(outcome)) += samples.count;
    with_user_stack += has_user_stack(outcome) ? samples.count : 0;
  }
  if (with_user_stack > 0) {
    summary.whole_stack_ratio = static_cast<double>(summary.stacks[raw(StackOutcome::kWhole)]) /
                                static_cast<double>(with_user_stack);
  }
}

Summary::Counts count_partial_runs(const Recording& recording) {
  std::set<std::pair<ExecId, std::string_view>> seen;
  Summary::Counts counts;
  for (const MissedRow& row : recording.rows().missed) {
    counts[row.reason] += seen.emplace(row.exec_id, row.reason).second ? 1 : 0;
  }
  return counts;
}

}  // namespace

Summary::Counts Summary::stack_counts(StackOutcome first, StackOutcome last) const {
  Counts counts;
  for (size_t outcome = raw(first); outcome <= raw(last); ++outcome) {
    counts[std::string(kStackOutcomeNames.at(outcome))] = stacks.at(outcome);
  }
  return counts;
}

int64_t sum_of(const Summary::Counts& counts) {
  int64_t sum = 0;
  for (const auto& [name, count] : counts) {
    sum = plus(sum, count).value_or(sum);
  }
  return sum;
}

Summary summarize(const Selection& selection, Measure memory_budget_bytes) {
  const Recording& recording = selection.recording();
  Summary summary{.target = recording.fact(fact::kTarget),
                  .kernel = recording.fact(fact::kKernel),
                  .exit_status = recording.counter(counter::kExitStatus),
                  .wall_ns = recording.counter(counter::kWallNs),
                  .build = explain(selection, memory_budget_bytes),
                  .scope = recording.fact(fact::kScope),
                  .call_paths = std::ssize(selection.calls()),
                  .period = recording.period(),
                  .lost_samples = counters_under(recording, counter::kLostSamples),
                  .lost_events = counters_under(recording, counter::kLostEvents),
                  .degraded = counters_under(recording, counter::kDegraded),
                  .partial_runs = count_partial_runs(recording),
                  .samples_taken = recording.counter(counter::kSamplesTaken),
                  .samples_out_of_scope = recording.counter(counter::kSamplesOutOfScope),
                  .marker_hits = recording.counter(counter::kMarkerHits),
                  .overhead_cpu_ns = recording.counter(counter::kOverheadCpuNs)};
  if (const auto programs = counters_under(recording, counter::kBpfRunNs); !programs.empty()) {
    summary.bpf_run_ns = sum_of(programs);
  }
  summary.overhead_cpu_ns = plus(summary.overhead_cpu_ns, summary.bpf_run_ns.value_or(0));
  const CategoryCpu categories = cpu_by_category(selection);
  for (size_t at = 0; at < categories.size(); ++at) {
    if (categories[at] > 0) {
      summary.cpu_by_category[std::string(kCategories[at])] = categories[at];
    }
  }
  summary.cpu_ns = sum_of(summary.cpu_by_category);
  if (recording.is_outline()) {
    summary.processes = recording.counter(counter::kProcesses).value_or(0);
    summary.peak_rss_bytes = recording.counter(counter::kLargestProcessBytes);
  }
  for (const ProcessTotal& process : total_processes(selection)) {
    ++summary.processes;
    summary.peak_rss_bytes = std::max(summary.peak_rss_bytes, process.used.peak_rss_bytes);
  }
  count_samples(selection, summary);
  for (const WarningRow& warning : recording.rows().warnings) {
    summary.warnings.push_back(warning.text);
  }
  return summary;
}

}  // namespace phaseprof
