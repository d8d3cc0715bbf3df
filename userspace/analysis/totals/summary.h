#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/advice/advice.h"
#include "analysis/builds/explanation.h"
#include "analysis/causes/cause_tally.h"
#include "analysis/causes/top_causes.h"
#include "analysis/recording/window_totals.h"

namespace phaseprof {

struct Summary {
  using Counts = std::map<std::string, int64_t>;

  std::string target;
  std::string build_id;  // Only for a build that the service has kept.
  Measure start_unix_ns;
  std::string kernel;
  Measure exit_status;
  Measure wall_ns;
  int64_t cpu_ns = 0;  // The kernel's account.
  int64_t processes = 0;
  Measure peak_rss_bytes;  // Of the largest process.
  Counts cpu_by_category;
  // The tool with the most CPU time in the category "other". Known only for a whole build.
  Counts largest_other_tool;
  Explanation build;
  std::string scope;  // The one phase that was sampled, if any.
  int64_t call_paths = 0;

  // These need Parts::subjects.
  std::vector<TopCause> causes;
  std::optional<Advice> advice;    // The best.
  Measure samples_with_subject;    // Unknown if no sample of a compiler says what it was doing.
  Counts samples_without_subject;  // Of compilers, by reason.

  Nanos period{};
  int64_t samples = 0;
  std::array<int64_t, kStackOutcomeNames.size()> stacks{};  // Samples, by outcome.
  std::optional<double> whole_stack_ratio;  // Among the samples that have a user stack.

  // The four maps are keyed by reason. From here on, fields cover the whole recording, whatever the
  // filter.
  Counts lost_samples;
  Counts lost_events;
  Counts degraded;
  Counts partial_runs;
  Measure samples_taken;
  Measure samples_out_of_scope;
  Measure marker_hits;
  Measure overhead_cpu_ns;
  Measure bpf_run_ns;
  std::vector<std::string> warnings;

  double sampled_seconds() const { return static_cast<double>(samples) * to_seconds(period); }
  Counts stack_counts(StackOutcome first, StackOutcome last) const;
};

// Sums a summary, over any number of pieces of a recording. See PieceReaders for what they are.
class SummaryTally {
 public:
  explicit SummaryTally(size_t max_cause_bytes = SIZE_MAX) : causes_(max_cause_bytes) {}

  void add_window(const Selection& selection);
  void add_processes(const Selection& selection);
  // The result has no verdict.
  Summary finish(Measure memory_budget_bytes);

 private:
  Summary sums_;
  WindowTotals totals_;
  StepTally steps_;
  CauseTally causes_;
  CategoryCpu categories_{};
};

// Its verdict points into the recording.
Summary summarize(const Selection& selection, Measure memory_budget_bytes = {});
int64_t sum_of(const Summary::Counts& counts);

}  // namespace phaseprof
