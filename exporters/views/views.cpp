#include "exporters/views/views.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/totals/process_totals.h"
#include "base/text.h"

namespace phaseprof {
namespace {

Cell percent_of(Measure part, Measure whole) {
  return part && whole && *whole > 0
             ? Cell(100 * static_cast<double>(*part) / static_cast<double>(*whole))
             : Cell();
}

// Adds the counters that appear only in JSON and CSV, and the allocations if there are any.
void add_counters(Fields& fields, const Measures& used, bool has_allocations) {
  fields.insert(fields.end(),
                {{{"page_faults"}, cell_of(used.page_faults)},
                 {{"read_bytes"}, cell_of(used.read_bytes)},
                 {{"written_bytes"}, cell_of(used.written_bytes)},
                 {{"alloc_bytes", has_allocations ? "ALLOCATED" : ""}, cell_of(used.alloc_bytes)},
                 {{"allocs", has_allocations ? "ALLOCS" : ""}, cell_of(used.allocs)}});
}

std::string endings_text(const PhaseTotal& total) {
  std::vector<std::string> pieces;
  pieces.reserve(total.endings.size());
  for (const auto& [ending, count] : total.endings) {
    pieces.push_back(fmt::format("{}={}", kPhaseEndingNames.at(raw(ending)), count));
  }
  return join(pieces, " ");
}

std::string phase_label(const PhaseTotal& total) {
  return std::string(2 * static_cast<size_t>(total.depth), ' ') + total.phase +
         (total.is_estimate ? " ~" : "") + (total.partial_runs > 0 ? " *" : "");
}

Fields phase_fields(const PhaseTotal& total, bool has_allocations) {
  const auto spread = [&total](auto Spread::*part) {
    return total.spread ? seconds_of(std::optional<double>(*total.spread.*part)) : Cell();
  };
  Fields fields = {{{"tool", "TOOL"}, total.tool},
                   {{"phase"}, total.phase},
                   {{"", "PHASE"}, phase_label(total)},
                   {{"category", "CATEGORY"}, total.category},
                   {{"depth"}, int64_t{total.depth}},
                   {{"count", "COUNT"}, cell_of(total.count)},
                   {{"cpu_seconds", "CPU"}, seconds_of(total.used.cpu_ns)},
                   {{"self_cpu_seconds"}, seconds_of(total.self_cpu_ns)},
                   {{"self_percent", "% SELF"}, percent_of(total.self_cpu_ns, total.used.cpu_ns)},
                   {{"wall_seconds", "WALL"}, seconds_of(total.wall_ns)},
                   {{"mean_seconds", "MEAN"}, spread(&Spread::mean)},
                   {{"min_seconds", "MIN"}, spread(&Spread::min)},
                   {{"max_seconds", "MAX"}, spread(&Spread::max)},
                   {{"stddev_seconds", "STDDEV"}, spread(&Spread::deviation)},
                   {{"runqueue_seconds", "RUN QUEUE"}, seconds_of(total.used.runqueue_ns)},
                   {{"peak_rss_bytes", "PEAK RSS"}, cell_of(total.used.peak_rss_bytes)},
                   {{"rss_delta_bytes"}, cell_of(total.rss_delta_bytes)}};
  add_counters(fields, total.used, has_allocations);
  fields.insert(fields.end(),
                {{{"live_bytes", has_allocations ? "LIVE" : ""}, cell_of(total.live_bytes)},
                 {{"endings"}, text_or_unknown(endings_text(total))},
                 {{"estimated"}, total.is_estimate},
                 {{"partial_runs"}, total.partial_runs}});
  return fields;
}

Fields process_fields(const ProcessTotal& total, bool has_allocations) {
  const ProcessRow& process = total.process;
  Fields fields = {{{"id", "ID"}, int64_t{raw(process.id)}},
                   {{"parent_id", "PARENT"},
                    cell_of(process.parent_id ? Measure(raw(*process.parent_id)) : Measure())},
                   {{"pid", "PID"}, int64_t{process.pid}},
                   {{"tool", "TOOL"}, total.last_exec.tool},
                   {{"version"}, text_or_unknown(total.last_exec.version)},
                   {{"path"}, text_or_unknown(total.last_exec.path)},
                   {{"start_seconds", "START"}, to_seconds(total.start)},
                   {{"wall_seconds", "WALL"}, to_seconds(total.last_exec.end - total.start)},
                   {{"cpu_seconds", "CPU"}, seconds_of(total.used.cpu_ns)},
                   {{"runqueue_seconds", "RUN QUEUE"}, seconds_of(total.used.runqueue_ns)},
                   {{"peak_rss_bytes", "PEAK RSS"}, cell_of(total.used.peak_rss_bytes)},
                   {{"exit_status", "STATUS"}, cell_of(total.exit_status)}};
  add_counters(fields, total.used, has_allocations);
  fields.insert(fields.end(), {{{"oom_killed"}, process.oom_killed},
                               {{"owner"}, text_or_unknown(owner_text(total.last_exec.owner))}});
  return fields;
}

Fields function_fields(const FunctionTotal& total, int64_t samples) {
  return {{{"self_samples", "SELF"}, total.self_samples},
          {{"self_percent", "%"}, percent_of(total.self_samples, samples)},
          {{"total_samples", "TOTAL"}, total.total_samples},
          {{"total_percent", "%"}, percent_of(total.total_samples, samples)},
          {{"binary"}, total.binary},
          {{"", "BINARY"}, std::string(base_name(total.binary))},
          {{"function", "FUNCTION"}, total.function},
          {{"file"}, text_or_unknown(total.source)},
          {{"line"}, cell_of(total.line)}};
}

bool has_allocations(const Selection& selection) {
  return std::ranges::any_of(selection.execs(),
                             [](const ExecRow* exec) { return exec->used.allocs.has_value(); });
}

}  // namespace

std::string owner_text(const Owner& owner) {
  std::vector<std::string> pieces;
  for (const auto& [label, value] : owner) {
    pieces.push_back(fmt::format("{}={}", label, value));
  }
  return join(pieces, " ");
}

Table phases_view(const PhaseTally& tally) {
  const std::vector<PhaseTotal> totals = tally.totals();
  Table table = tabulate(totals, [shown = tally.has_allocations()](const PhaseTotal& total) {
    return phase_fields(total, shown);
  });
  if (std::ranges::any_of(totals, &PhaseTotal::is_estimate)) {
    table.notes.emplace_back("~ estimated from samples, in some or all runs");
  }
  if (std::ranges::any_of(totals, &PhaseTotal::partial_runs)) {
    table.notes.emplace_back(
        "* some runs of this tool were not fully probed; the summary says why");
  }
  return table;
}

Table processes_view(const Selection& selection) {
  return tabulate(total_processes(selection),
                  [shown = has_allocations(selection)](const ProcessTotal& total) {
                    return process_fields(total, shown);
                  });
}

Table functions_view(const FunctionTally& tally, size_t limit) {
  std::vector<FunctionTotal> totals = tally.totals();
  totals.resize(std::min(totals.size(), limit));
  return tabulate(totals, [&tally](const FunctionTotal& total) {
    return function_fields(total, tally.samples());
  });
}

}  // namespace phaseprof
