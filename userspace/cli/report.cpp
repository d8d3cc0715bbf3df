#include <unistd.h>

#include "analysis/utilization/utilization.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/table_format.h"
#include "exporters/views/benchmark_text.h"
#include "exporters/views/detail_views.h"
#include "exporters/views/steps_view.h"
#include "exporters/views/summary_view.h"
#include "exporters/views/views.h"
#include "model/keys.h"

namespace phaseprof {
namespace {

Parts parts_for(const ReportArguments& arguments) {
  const std::string& view = arguments.view;
  const bool has_pauses = !arguments.pauses.empty();
  return {
      .programs = view == "phases" || view == "processes" || view == "scopes" || has_pauses,
      .samples = view != "steps" && view != "calls" && view != "utilization" && view != "processes",
      .commands = view == "steps" && arguments.format != "table",
      .busy_intervals = view == "utilization" && !has_pauses};
}

Table utilization_table(const ReportArguments& arguments, const Selection& selection) {
  const Recording& recording = selection.recording();
  if (arguments.pauses.empty() && !arguments.input.filter.is_empty()) {
    throw Error("busy cores are of the whole recording", "leave the filter out, or give --pauses");
  }
  const std::vector<UtilizationSeries> series =
      arguments.pauses.empty()
          ? std::vector{build_utilization(recording)}
          : pause_utilization(selection, arguments.pauses, arguments.per_thread);
  return utilization_view(utilization_curve(
      series, arguments.windows.empty() ? usual_windows(recording.wall()) : arguments.windows));
}

Table table_of(const ReportArguments& arguments, const Selection& selection) {
  const std::string& view = arguments.view;
  if (view == "phases") {
    return phases_view(selection);
  }
  if (view == "steps") {
    return steps_view(selection, arguments.order, arguments.limit);
  }
  if (view == "scopes") {
    return scopes_view(selection);
  }
  if (view == "utilization") {
    return utilization_table(arguments, selection);
  }
  return view == "processes" ? processes_view(selection) : functions_view(selection);
}

void report_calls(const ReportArguments& arguments, const Selection& selection, Sink& out) {
  CallsOptions options = arguments.calls;
  options.limit = arguments.limit;
  if (arguments.format == "folded") {
    write_calls_folded(selection, options, out);
  } else if (arguments.format == "trace") {
    write_calls_trace(selection, options, out);
  } else {
    write_calls(selection, options, table_format(arguments.format), out);
  }
}

}  // namespace

int run(const ReportArguments& arguments) {
  Parts parts = parts_for(arguments);
  parts.samples = parts.samples || !arguments.input.filter.phases.empty();
  const Recording recording = load(arguments.input, parts);
  const Selection selection(recording, arguments.input.filter);
  // What the instrumenting library leaves has nothing but calls.
  const bool has_only_calls =
      !recording.counter(counter::kPeriodNs) && !recording.rows().calls.empty();
  Sink out(STDOUT_FILENO, "standard output");
  if (arguments.format == "bench") {
    write_benchmark_text(selection, out);
  } else if (arguments.view == "calls" || (arguments.view.empty() && has_only_calls)) {
    report_calls(arguments, selection, out);
  } else if (arguments.view.empty() || arguments.view == "summary") {
    write_summary(summarize(selection, arguments.memory_budget), table_format(arguments.format),
                  out);
  } else {
    Table table = table_of(arguments, selection);
    table.rows.resize(std::min(table.rows.size(), arguments.limit));
    write_table(table, table_format(arguments.format), out);
  }
  out.flush();
  return 0;
}

}  // namespace phaseprof
