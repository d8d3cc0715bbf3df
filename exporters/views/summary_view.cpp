#include "exporters/views/summary_view.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "exporters/views/summary_lines.h"
#include "exporters/views/summary_markdown.h"

namespace phaseprof {
namespace {

using Json = nlohmann::ordered_json;

Fields build_fields(const Explanation& build) {
  const std::optional<Verdict>& verdict = build.verdict;
  const std::optional<StepRow>& largest = build.largest;
  return {{{"steps"}, build.steps},
          {{"failed_steps"}, build.failed_steps},
          {{"cache_hits"}, build.cache_hits},
          {{"cache_misses"}, build.cache_misses},
          {{"bound"}, text_or_unknown(verdict ? kBoundNames.at(raw(verdict->bound)) : "")},
          {{"slots"}, verdict ? cell_of(verdict->slots) : Cell()},
          {{"usable_cpus"}, verdict ? Cell(verdict->cores) : Cell()},
          {{"chain_seconds"}, verdict ? Cell(verdict->chain_seconds) : Cell()},
          {{"chain_inferred"}, verdict ? Cell(verdict->is_chain_inferred) : Cell()},
          {{"peak_concurrent_rss_bytes"}, cell_of(build.peak_rss_bytes)},
          {{"largest_step"}, largest ? Cell(largest->name) : Cell()},
          {{"largest_step_rss_bytes"}, largest ? Cell(largest->peak_rss_bytes) : Cell()},
          {{"memory_budget_bytes"}, cell_of(build.budget_bytes)},
          {{"safe_jobs"}, cell_of(build.safe_jobs)}};
}

Table scalars_of(const Summary& whole) {
  return tabulate(std::vector{whole}, [](const Summary& summary) {
    Fields fields{{{"target"}, summary.target},
                  {{"kernel"}, summary.kernel},
                  {{"exit_status"}, cell_of(summary.exit_status)},
                  {{"wall_seconds"}, seconds_of(summary.wall_ns)},
                  {{"cpu_seconds"}, to_seconds(Nanos(summary.cpu_ns))},
                  {{"processes"}, summary.processes},
                  {{"peak_rss_bytes"}, cell_of(summary.peak_rss_bytes)},
                  {{"period_seconds"}, to_seconds(summary.period)},
                  {{"samples"}, summary.samples},
                  {{"sampled_cpu_seconds"}, summary.sampled_seconds()},
                  {{"whole_stack_ratio"}, cell_of(summary.whole_stack_ratio)},
                  {{"samples_taken"}, cell_of(summary.samples_taken)},
                  {{"lost_samples"}, sum_of(summary.lost_samples)},
                  {{"lost_events"}, sum_of(summary.lost_events)},
                  {{"partial_runs"}, sum_of(summary.partial_runs)},
                  {{"marker_hits"}, cell_of(summary.marker_hits)},
                  {{"overhead_cpu_seconds"}, seconds_of(summary.overhead_cpu_ns)},
                  {{"bpf_run_seconds"}, seconds_of(summary.bpf_run_ns)},
                  {{"samples_out_of_scope"}, cell_of(summary.samples_out_of_scope)}};
    std::ranges::move(build_fields(summary.build), std::back_inserter(fields));
    fields.push_back({{"samples_with_subject"}, cell_of(summary.samples_with_subject)});
    const std::optional<Verdict>& verdict = summary.build.verdict;
    fields.push_back({{"ordering_seconds"}, verdict ? cell_of(verdict->ordering_seconds) : Cell()});
    fields.push_back({{"steps_missing_reads"},
                      verdict && verdict->has_graph ? Cell(verdict->steps_missing_reads) : Cell()});
    return fields;
  });
}

void add_causes_json(const Summary& summary, Json& object) {
  Json causes = summary.samples_with_subject || !summary.causes.empty() ? Json::array() : Json();
  for (const TopCause& cause : summary.causes) {
    causes.push_back({{"kind", cause_kind_name(cause.kind)},
                      {"name", cause.name},
                      {"cpu_seconds", cause.cpu_seconds},
                      {"samples", cause.samples},
                      {"steps", cause.steps}});
  }
  object["causes"] = causes;
  object["advice"] = summary.advice ? Json{{"kind", summary.advice->kind},
                                           {"action", summary.advice->action},
                                           {"saves_cpu_seconds", summary.advice->saves_cpu_seconds}}
                                    : Json();
  object["samples_without_subject_by_reason"] = summary.samples_without_subject;
}

void add_findings_json(const Explanation& build, Json& object) {
  Json& inner = object["inner_limit"];
  if (build.verdict && build.verdict->inner_limit) {
    const InnerLimit& limit = *build.verdict->inner_limit;
    inner = {{"driver", limit.driver->tool},
             {"directory", limit.driver->directory},
             {"slots", limit.slots},
             {"lost_jobserver", limit.driver->jobserver == Jobserver::kLost},
             {"lost_seconds", limit.lost_seconds}};
  }
  Json& daemons = object["daemons"] = Json::array();
  for (const DaemonRow& daemon : build.daemons) {
    daemons.push_back(
        {{"pid", daemon.pid},
         {"name", daemon.name},
         {"cpu_seconds", daemon.cpu_ns ? Json(to_seconds(Nanos(*daemon.cpu_ns))) : Json()}});
  }
}

void write_json(const Summary& summary, Sink& out) {
  const Table scalars = scalars_of(summary);
  Json object;
  for (size_t at = 0; at < scalars.columns.size(); ++at) {
    object[std::string(scalars.columns[at].key)] = Json::parse(json_of(scalars.rows.front()[at]));
  }
  Json chain;
  Json shares;
  if (const std::optional<Verdict>& verdict = summary.build.verdict) {
    chain = Json::array();
    for (const StepRow* step : verdict->chain) {
      chain.push_back(step->name);
    }
    for (size_t at = 0; at < kBoundNames.size(); ++at) {
      const bool is_measured = at <= raw(Bound::kIo) || verdict->tool_work;
      shares[std::string(kBoundNames[at])] = is_measured ? Json(verdict->shares[at]) : Json();
    }
  }
  object["chain"] = chain;
  object["wall_share_by_bound"] = shares;
  add_findings_json(summary.build, object);
  object["build"] = summary.build_id.empty() ? Json() : Json(summary.build_id);
  Json& neighbours = object["neighbours"] = summary.build_id.empty() ? Json() : Json::array();
  for (const NeighbourRow& row : summary.build.neighbours) {
    neighbours.push_back({{"name", row.name},
                          {"cpu_seconds", to_seconds(Nanos(row.cpu_ns))},
                          {"peak_rss_bytes", row.peak_rss_bytes}});
  }
  Json& categories = object["cpu_seconds_by_category"] = Json::object();
  for (const auto& [category, cpu_ns] : summary.cpu_by_category) {
    categories[category] = to_seconds(Nanos(cpu_ns));
  }
  object["samples_by_stack"] =
      summary.stack_counts(StackOutcome::kWhole, StackOutcome::kKernelThread);
  object["lost_samples_by_reason"] = summary.lost_samples;
  object["lost_events_by_reason"] = summary.lost_events;
  object["partial_runs_by_reason"] = summary.partial_runs;
  add_causes_json(summary, object);
  object["degraded"] = summary.degraded;
  object["warnings"] = summary.warnings;
  out << object.dump(2) << "\n";
}

}  // namespace

void write_summary(const Summary& summary, TableFormat format, Sink& out, size_t max_lines) {
  if (format == TableFormat::kJson) {
    write_json(summary, out);
  } else if (format == TableFormat::kCsv) {
    write_table(scalars_of(summary), format, out);
  } else if (format == TableFormat::kMarkdown) {
    write_summary_markdown(summary, out);
  } else {
    for (const SummaryLine& line : summary_lines(summary, max_lines)) {
      out << fmt::format("{:<12} {}\n", line.heading, line.text);
    }
  }
}

}  // namespace phaseprof
