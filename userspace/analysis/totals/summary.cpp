#include "analysis/totals/summary.h"

#include <set>

#include "analysis/totals/phase_totals.h"
#include "analysis/totals/process_totals.h"
#include "model/arithmetic.h"
#include "model/category_cpu.h"
#include "model/keys.h"

namespace phaseprof {
namespace {

constexpr size_t kTopCauses = 3;

Summary::Counts counters_under(const Recording& recording, std::string_view prefix) {
  Summary::Counts counts;
  for (const CounterRow& row : recording.rows().counters) {
    if (row.name.starts_with(prefix)) {
      counts[row.name.substr(prefix.size())] = row.value;
    }
  }
  return counts;
}

void add_cause_summary(const CauseTotals& causes, Summary& summary) {
  if (causes.samples() == 0) {
    return;
  }
  summary.causes = top_causes(causes, kTopCauses);
  if (std::vector<Advice> advice = advise(causes); !advice.empty()) {
    summary.advice = std::move(advice.front());
  }
  summary.samples_with_subject = causes.samples_with_subject();
  summary.samples_without_subject = causes.samples_by_reason;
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

void SummaryTally::add_window(const Selection& selection) {
  totals_.add(selection.recording());
  steps_.add(selection);
  causes_.add(selection);
  for (const CauseRow& row : selection.recording().rows().causes) {
    if (sums_.causes.size() < kTopCauses) {
      sums_.causes.push_back(
          {row.kind, row.name, row.samples, row.steps, to_seconds(Nanos(row.cpu_ns))});
    }
  }
  sums_.call_paths += std::ssize(selection.calls());
  for (const SampleGroup& samples : selection.samples()) {
    sums_.samples += samples.count;
    sums_.stacks.at(raw(selection.recording().stack(samples.stack).outcome)) += samples.count;
  }
}

void SummaryTally::add_processes(const Selection& selection) {
  const Recording& recording = selection.recording();
  add_to(categories_, cpu_by_category(selection));
  if (recording.is_outline()) {
    sums_.processes = recording.counter(counter::kProcesses).value_or(0);
    sums_.peak_rss_bytes = recording.counter(counter::kLargestProcessBytes);
    sums_.largest_other_tool = counters_under(recording, counter::kOtherToolCpuNs);
  }
  for (const ProcessTotal& process : total_processes(selection)) {
    ++sums_.processes;
    sums_.peak_rss_bytes = std::max(sums_.peak_rss_bytes, process.used.peak_rss_bytes);
  }
  std::set<std::pair<ExecId, std::string_view>> seen;
  for (const MissedRow& row : recording.rows().missed) {
    sums_.partial_runs[row.reason] += seen.emplace(row.exec_id, row.reason).second ? 1 : 0;
  }
}

Summary SummaryTally::finish(Measure memory_budget_bytes) {
  const Recording totals(totals_.rows(), {});
  Summary summary = sums_;
  summary.target = totals.fact(fact::kTarget);
  summary.build_id = totals.fact(fact::kBuild);
  summary.start_unix_ns = totals.counter(counter::kStartUnixNs);
  summary.kernel = totals.fact(fact::kKernel);
  summary.scope = totals.fact(fact::kScope);
  summary.exit_status = totals.counter(counter::kExitStatus);
  summary.wall_ns = totals.counter(counter::kWallNs);
  summary.build = steps_.finish(totals, memory_budget_bytes);
  add_cause_summary(causes_.finish(), summary);
  summary.period = totals.period();
  summary.lost_samples = counters_under(totals, counter::kLostSamples);
  summary.lost_events = counters_under(totals, counter::kLostEvents);
  summary.degraded = counters_under(totals, counter::kDegraded);
  summary.samples_taken = totals.counter(counter::kSamplesTaken);
  summary.samples_out_of_scope = totals.counter(counter::kSamplesOutOfScope);
  summary.marker_hits = totals.counter(counter::kMarkerHits);
  if (const auto programs = counters_under(totals, counter::kBpfRunNs); !programs.empty()) {
    summary.bpf_run_ns = sum_of(programs);
  }
  summary.overhead_cpu_ns =
      plus(totals.counter(counter::kOverheadCpuNs), summary.bpf_run_ns.value_or(0));
  for (size_t at = 0; at < categories_.size(); ++at) {
    if (categories_[at] > 0) {
      summary.cpu_by_category[std::string(kCategories[at])] = categories_[at];
    }
  }
  summary.cpu_ns = sum_of(summary.cpu_by_category);
  if (const int64_t with_user_stack =
          sum_of(summary.stack_counts(StackOutcome::kWhole, StackOutcome::kNoMapping));
      with_user_stack > 0) {
    summary.whole_stack_ratio = static_cast<double>(summary.stacks[raw(StackOutcome::kWhole)]) /
                                static_cast<double>(with_user_stack);
  }
  for (const WarningRow& warning : totals.rows().warnings) {
    summary.warnings.push_back(warning.text);
  }
  return summary;
}

Summary summarize(const Selection& selection, Measure memory_budget_bytes) {
  SummaryTally tally;
  tally.add_window(selection);
  tally.add_processes(selection);
  Summary summary = tally.finish(memory_budget_bytes);
  summary.build.verdict = find_verdict(selection);
  return summary;
}

}  // namespace phaseprof
