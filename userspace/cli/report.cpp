// The views of `report`. To add one, write a function like these, and list it in kViews.
#include <unistd.h>

#include "analysis/advice/scheduling.h"
#include "analysis/causes/header_readers.h"
#include "analysis/utilization/utilization.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/history.h"
#include "cli/table_format.h"
#include "exporters/views/advice_view.h"
#include "exporters/views/benchmark_text.h"
#include "exporters/views/cause_views.h"
#include "exporters/views/detail_views.h"
#include "exporters/views/graph_views.h"
#include "exporters/views/steps_view.h"
#include "exporters/views/summary_view.h"
#include "exporters/views/views.h"
#include "model/keys.h"

namespace phaseprof {
namespace {

// Gives `use` the part of the input that passes the filter, all at once.
void with_selection(const ReportArguments& arguments, Parts parts,
                    const std::function<void(const Selection&)>& use) {
  parts.samples = parts.samples || !arguments.input.filter.phases.empty();
  const Recording recording = load_input(arguments.input, parts);
  use(Selection(recording, arguments.input.filter));
}

void print_table(const ReportArguments& arguments, Table table, Sink& out) {
  table.rows.resize(std::min(table.rows.size(), arguments.limit));
  write_table(table, table_format(arguments.format), out);
}

void print_calls(const ReportArguments& arguments, const Selection& selection, Sink& out) {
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

void report_summary(const ReportArguments& arguments, Sink& out) {
  const TableFormat format = table_format(arguments.format);
  // With a filter, whether a step counts depends on processes that may lie in other windows.
  if (is_state_directory(arguments.input) && arguments.input.filter.is_empty()) {
    SummaryTally tally(arguments.input.max_memory_bytes / 4);
    sum_input(arguments.input, {.subjects = true},
              {[&tally](const Selection& window) { tally.add_window(window); },
               [&tally](const Selection& processes) { tally.add_processes(processes); }});
    write_summary(tally.finish(arguments.memory_budget), format, out);
    return;
  }
  const Parts parts{.programs = false,
                    .subjects = true,
                    .max_subjects = kMaxSummarySubjects,
                    .outlives_windows = true};
  with_selection(arguments, parts, [&](const Selection& selection) {
    const Recording& recording = selection.recording();
    // What the instrumenting library leaves has nothing but calls.
    if (arguments.view.empty() && !recording.counter(counter::kPeriodNs) &&
        !recording.rows().calls.empty()) {
      print_calls(arguments, selection, out);
    } else {
      write_summary(summarize(selection, arguments.memory_budget), format, out);
    }
  });
}

void report_phases(const ReportArguments& arguments, Sink& out) {
  if (arguments.format == "bench") {
    with_selection(arguments, {}, [&out](const Selection& all) { write_benchmark_text(all, out); });
    return;
  }
  PhaseTally tally;
  sum_input(arguments.input, {},
            {[&tally](const Selection& window) { tally.add_samples(window); },
             [&tally](const Selection& processes) { tally.add_processes(processes); }});
  print_table(arguments, phases_view(tally), out);
}

void report_processes(const ReportArguments& arguments, Sink& out) {
  with_selection(arguments, {.samples = false, .phases = false}, [&](const Selection& selection) {
    print_table(arguments, processes_view(selection), out);
  });
}

void report_steps(const ReportArguments& arguments, Sink& out) {
  const Parts parts{.programs = false,
                    .samples = false,
                    .commands = arguments.format != "table",
                    .phases = false,
                    .outlives_windows = true};
  with_selection(arguments, parts, [&](const Selection& selection) {
    print_table(arguments, steps_view(selection, arguments.order, arguments.limit), out);
  });
}

void report_chain(const ReportArguments& arguments, Sink& out) {
  with_selection(
      arguments, {.programs = false, .samples = false, .phases = false, .outlives_windows = true},
      [&](const Selection& selection) { print_table(arguments, chain_view(selection), out); });
}

void report_stages(const ReportArguments& arguments, Sink& out) {
  StageTotals stages;
  with_selection(arguments,
                 {.programs = false,
                  .samples = false,
                  .phases = false,
                  .edges = false,
                  .outlives_windows = true},
                 [&stages](const Selection& selection) { add_stages(selection, stages); });
  print_table(arguments, stages_view(stages), out);
}

void report_functions(const ReportArguments& arguments, Sink& out) {
  FunctionTally tally;
  sum_input(arguments.input, {.programs = false},
            {[&tally](const Selection& window) { tally.add(window); }});
  print_table(arguments, functions_view(tally, arguments.limit), out);
}

// `also` sees each window too.
CauseTotals sum_causes(const Input& input, const std::function<void(const Selection&)>& also = {}) {
  CauseTally tally(input.max_memory_bytes / 2);
  sum_input(input, {.programs = false, .subjects = true}, {[&](const Selection& window) {
              tally.add(window);
              if (also) {
                also(window);
              }
            }});
  return tally.finish();
}

void check_causes(const CauseTotals& causes, const Input& input) {
  require_causes(causes);
  std::ranges::for_each(cause_warnings(causes), input.warn);
}

template <Table (*view)(const CauseTotals&, size_t)>
void report_causes(const ReportArguments& arguments, Sink& out) {
  const CauseTotals causes = sum_causes(arguments.input);
  check_causes(causes, arguments.input);
  print_table(arguments, view(causes, arguments.limit), out);
}

void report_headers(const ReportArguments& arguments, Sink& out) {
  if (is_state_directory(arguments.input)) {
    report_causes<headers_view>(arguments, out);
    return;
  }
  with_selection(arguments, {.programs = false, .subjects = true, .step_files = true},
                 [&](const Selection& selection) {
                   CauseTotals causes = total_causes(selection);
                   check_causes(causes, arguments.input);
                   count_header_readers(selection, arguments.limit, causes);
                   print_table(arguments, headers_view(causes, arguments.limit), out);
                 });
}

void report_advice(const ReportArguments& arguments, Sink& out) {
  std::optional<Verdict> verdict;
  std::vector<Advice> on_schedule;
  const CauseTotals causes = sum_causes(arguments.input, [&](const Selection& window) {
    if (const std::optional<BuildRows> build = build_rows_of(window)) {
      StepTally steps;
      steps.add(window);
      const Explanation memory = steps.finish(window.recording(), arguments.memory_budget);
      verdict = judge_build(*build);
      on_schedule = advise_scheduling(*build, *verdict, memory.budget_bytes, memory.peak_rss_bytes);
    }
  });
  // A build that ran no compiler can still be advised on its schedule.
  std::vector<Advice> advice;
  if (causes.samples_with_subject() > 0 || !verdict || !verdict->has_graph) {
    check_causes(causes, arguments.input);
    advice = advise(causes);
  }
  if (verdict) {
    estimate_wall_savings(*verdict, advice);
    advice = merge_advice(std::move(advice), std::move(on_schedule), verdict->cores);
  }
  write_advice(advice, table_format(arguments.format), arguments.limit, out);
}

void report_scopes(const ReportArguments& arguments, Sink& out) {
  with_selection(arguments, {}, [&](const Selection& selection) {
    print_table(arguments, scopes_view(selection), out);
  });
}

void report_calls(const ReportArguments& arguments, Sink& out) {
  with_selection(arguments, {.programs = false, .samples = false},
                 [&](const Selection& selection) { print_calls(arguments, selection, out); });
}

void report_utilization(const ReportArguments& arguments, Sink& out) {
  const bool has_pauses = !arguments.pauses.empty();
  const Parts parts{.programs = has_pauses, .samples = false, .busy_intervals = !has_pauses};
  with_selection(arguments, parts, [&](const Selection& selection) {
    if (!has_pauses && !arguments.input.filter.is_empty()) {
      throw Error("busy cores are of the whole recording",
                  "leave the filter out, or give --pauses");
    }
    const Recording& recording = selection.recording();
    const std::vector<UtilizationSeries> series =
        has_pauses ? pause_utilization(selection, arguments.pauses, arguments.per_thread)
                   : std::vector{build_utilization(recording)};
    const std::vector<Nanos> windows =
        arguments.windows.empty() ? usual_windows(recording.wall()) : arguments.windows;
    print_table(arguments, utilization_view(utilization_curve(series, windows)), out);
  });
}

struct View {
  std::string_view name;
  void (*report)(const ReportArguments&, Sink&);
};

// The first is the default.
constexpr auto kViews = std::to_array<View>({
    {"summary", report_summary},
    {"phases", report_phases},
    {"processes", report_processes},
    {"steps", report_steps},
    {"chain", report_chain},
    {"stages", report_stages},
    {"functions", report_functions},
    {"headers", report_headers},
    {"templates", report_causes<templates_view>},
    {"compiled", report_causes<compiled_view>},
    {"passes", report_causes<passes_view>},
    {"advice", report_advice},
    {"scopes", report_scopes},
    {"calls", report_calls},
    {"utilization", report_utilization},
    {"builds", report_builds},
    {"trend", report_trend},
});

}  // namespace

std::vector<std::string> view_names() {
  std::vector<std::string> names;
  names.reserve(kViews.size());
  for (const View& view : kViews) {
    names.emplace_back(view.name);
  }
  return names;
}

int run(const ReportArguments& arguments) {
  const View& view = arguments.view.empty()
                         ? kViews.front()
                         : *std::ranges::find(kViews, arguments.view, &View::name);
  Sink out(STDOUT_FILENO, "standard output");
  view.report(arguments, out);
  out.flush();
  return 0;
}

}  // namespace phaseprof
