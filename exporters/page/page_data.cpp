#include "exporters/page/page_data.h"

#include "analysis/stacks/call_tree.h"
#include "analysis/utilization/utilization.h"
#include "exporters/page/page_parts.h"
#include "model/keys.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxMemoryPoints = 100'000;
constexpr size_t kMaxOtherPauses = 12;

struct PauseHelp {
  std::string_view name;
  std::string_view help;
};

constexpr std::array<PauseHelp, 5> kPauseHelp = {{
    {"stop-the-world", "Go stops every goroutine, to start or to finish a collection."},
    {"background", "Go's collector marks on cores of its own; workers on idle cores do not count."},
    {"assist", "A goroutine that allocates quickly is made to mark before it may go on."},
    {"sweep", "Freeing what a collection found unused, mostly on the way to an allocation."},
    {"collect", "gcc marks what is still in use, and compiles nothing meanwhile."},
}};

// The window lengths of the utilization curve: six for each power of ten from 10 us, and finally
// the whole recording.
std::vector<Nanos> curve_windows(Nanos wall) {
  std::vector<Nanos> windows;
  for (Nanos power(1000); power < wall / 10 && power < Nanos::max() / 100; power *= 10) {
    for (const int factor : {10, 15, 20, 30, 50, 70}) {
      windows.insert(windows.end(), factor * power < wall ? 1 : 0, factor * power);
    }
  }
  windows.push_back(wall);
  return windows;
}

void write_page_programs(PageWriter& page) {
  const std::vector<const ExecRow*>& execs = page.selection.execs();
  const auto steps = steps_by_process(page.selection.steps());
  PackedColumns& columns = page.columns;
  page.json.key("programs").open('{');
  columns.add("tool", execs, [&](const ExecRow* exec) { return page.strings(exec->tool); });
  columns.add("category", execs, [&](const ExecRow* exec) { return page.strings(exec->category); });
  columns.add("step", execs, [&](const ExecRow* exec) {
    const auto found = steps.find(exec->process_id);
    return found == steps.end() ? -1 : static_cast<int64_t>(found->second);
  });
  columns.add("pid", execs,
              [&](const ExecRow* exec) { return page.recording.process(exec->process_id).pid; });
  columns.add("start", execs, &ExecRow::start).add("end", execs, &ExecRow::end);
  columns.add("cpu", execs, [](const ExecRow* exec) { return exec->used.cpu_ns; });
  columns.add("optimizingPpm", execs, &ExecRow::optimizing_ppm);
  page.json.close('}').field("hasWholePrograms", page.selection.has_whole_execs());
  std::vector<MissedRow> missed;
  std::ranges::copy_if(
      page.recording.rows().missed, std::back_inserter(missed),
      [&](const MissedRow& row) { return row.phase && page.selection.has(row.exec_id); });
  page.json.objects("missed", missed, [&page](const MissedRow& row) {
    page.json.field("program", page.programs.find(row.exec_id)).field("phase", row.phase);
  });
}

void write_page_phases(PageWriter& page) {
  const std::vector<const PhaseRow*>& phases = page.selection.phases();
  Numbering<PhaseId> numbers;
  for (const PhaseRow* phase : phases) {
    numbers(phase->id);
  }
  PackedColumns& columns = page.columns;
  page.json.key("phases").open('{');
  columns.add("name", phases, [&](const PhaseRow* phase) { return page.strings(phase->name); });
  columns.add("category", phases,
              [&](const PhaseRow* phase) { return page.strings(phase->category); });
  columns.add("program", phases,
              [&](const PhaseRow* phase) { return page.programs.find(phase->exec_id); });
  columns.add("parent", phases, [&](const PhaseRow* phase) {
    return numbers.find(phase->parent_id.value_or(PhaseId{}));
  });
  columns.add("thread", phases, [](const PhaseRow* phase) { return phase->tid.value_or(-1); });
  columns.add("start", phases, &PhaseRow::start).add("end", phases, &PhaseRow::end);
  columns.add("cpu", phases, [](const PhaseRow* phase) { return phase->used.cpu_ns; });
  columns.add("selfCpu", phases, &PhaseRow::self_cpu_ns);
  columns.add("peakRss", phases, [](const PhaseRow* phase) { return phase->used.peak_rss_bytes; });
  columns.add("isEstimate", phases, [](const PhaseRow* phase) { return phase->estimated ? 1 : 0; });
  page.json.close('}');
}

void write_page_memory(PageWriter& page) {
  const std::vector<MemoryRow>& rows = page.recording.rows().memory;
  const size_t merged = rows.size() / kMaxMemoryPoints + 1;
  std::vector<MemoryRow> peaks;
  for (size_t at = 0; at < rows.size(); ++at) {
    MemoryRow& peak = at % merged == 0 ? peaks.emplace_back(rows[at]) : peaks.back();
    peak.rss_bytes = std::max(peak.rss_bytes, rows[at].rss_bytes);
  }
  page.json.key("memory").open('{');
  page.columns.add("time", peaks, &MemoryRow::time).add("bytes", peaks, &MemoryRow::rss_bytes);
  page.json.close('}');
}

// The user has no options for this curve, so it is computed here and not in the browser.
void write_page_busy_cores(PageWriter& page) {
  const std::vector<Nanos> windows = curve_windows(page.recording.wall());
  UtilizationSeries busy = busy_cores(page.recording).value_or(UtilizationSeries());
  page.json.column("windows", windows, std::identity()).key("busy").open('{');
  page.columns.add("cores", busy.levels, std::identity()).add("time", busy.times, std::identity());
  limit_to_capacity(busy);
  page.json.close('}').objects(
      "busyCurve", utilization_curve({&busy, 1}, windows), [&page](const UtilizationPoint& point) {
        page.json.field("window", point.window).field("minimum", point.minimum);
        page.json.column("quantiles", point.quantiles, std::identity());
        page.json.objects("worst", point.worst, [&page](const WorstWindow& each) {
          page.json.field("start", each.start).field("utilization", each.utilization);
        });
      });
}

// Lists the phases that the user can count as pauses: the garbage collector's phases if there are
// any, and otherwise the first few phases of any kind.
void write_page_pauses(PageWriter& page) {
  const bool has_collector =
      std::ranges::count(page.selection.phases(), "gc", &PhaseRow::category) > 0;
  std::vector<std::string_view> names;
  for (const PhaseRow* phase : page.selection.phases()) {
    if ((!has_collector || phase->category == "gc") && names.size() < kMaxOtherPauses &&
        std::ranges::count(names, phase->name) == 0) {
      names.emplace_back(phase->name);
    }
  }
  const auto help_of = [](std::string_view name) {
    return std::ranges::find(kPauseHelp, name, &PauseHelp::name);
  };
  std::ranges::stable_sort(names, {}, help_of);
  page.json.objects("pauses", names, [&](std::string_view name) {
    const auto* known = help_of(name);
    page.json.field("name", name).field("isDefault", has_collector && name != "sweep");
    page.json.field("help", has_collector && known != kPauseHelp.end()
                                ? known->help
                                : "Counts the time in this phase as lost.");
  });
}

void write_page_calls(PageWriter& page) {
  page.json.objects("calls", total_calls(page.selection), [&page](const CallTotal& call) {
    const Tally& wall = call.metrics[0];
    page.json.field("label", call.function).field("depth", call.depth).field("count", call.count);
    page.json.field("sum", wall.sum.value_or(0)).field("mean", call.mean(0).value_or(0));
    page.json.field("min", wall.min).field("max", wall.max).field("stddev", call.deviation(0));
    page.json.field("selfPercent", call.self_percent(0).value_or(0))
        .field("throttled", call.throttled);
  });
}

}  // namespace

std::string page_data(const Selection& selection, const PageOptions& options) {
  PageWriter page(selection);
  JsonWriter& json = page.json;
  json.open('{').field("wall", page.recording.wall()).field("period", page.recording.period());
  json.field("cores", page.recording.usable_cpus()).field("problem", unless_empty(options.problem));
  const Measure start = page.recording.counter(counter::kStartUnixNs);
  json.field("startMilliseconds", start ? Measure(*start / 1'000'000) : Measure());
  json.column("categories", kCategories, std::identity());
  json.column("waitReasons", kWaitReasonNames, std::identity());
  write_page_build(page, options);
  if (options.base) {
    write_page_comparison(page, *options.base);
  }
  json.field("isOfService", options.is_of_service);
  json.field("build", unless_empty(page.recording.fact(fact::kBuild)));
  write_page_history(page, options);
  write_page_programs(page);
  write_page_phases(page);
  SandboxClient own_sandbox;
  write_page_samples(page, options.sandbox != nullptr ? *options.sandbox : own_sandbox);
  write_page_memory(page);
  write_page_busy_cores(page);
  write_page_pauses(page);
  write_page_calls(page);
  json.column("strings", page.strings.keys(), std::identity());
  if (const std::optional<PageOptions::Range>& range = options.range) {
    json.key("service").open('{').field("since", range->since).field("until", range->until);
    json.field("lastingSince", range->lasting_since).field("lastingUntil", range->lasting_until);
    json.close('}');
  }
  return json.close('}').take() + '\n' + page.columns.bytes();
}

}  // namespace phaseprof
