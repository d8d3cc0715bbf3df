#include "exporters/summary_view.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "exporters/units.h"

namespace phaseprof {
namespace {

using Json = nlohmann::ordered_json;

double seconds(int64_t nanoseconds) {
  return to_seconds(Nanos(nanoseconds));
}

double percent(double part, double whole) {
  return whole > 0 ? 100 * part / whole : 0;
}

double sampled_seconds(const Summary& summary) {
  return static_cast<double>(summary.samples) * to_seconds(summary.period);
}

Summary::Counts stack_counts(const Summary& summary, StackOutcome first, StackOutcome last) {
  Summary::Counts counts;
  for (size_t outcome = raw(first); outcome <= raw(last); ++outcome) {
    counts[std::string(kStackOutcomeNames.at(outcome))] = summary.stacks.at(outcome);
  }
  return counts;
}

Table scalars_of(const Summary& whole) {
  return tabulate(std::vector{whole}, [](const Summary& summary) {
    return Fields{{{"target"}, summary.target},
                  {{"kernel"}, summary.kernel},
                  {{"exit_status"}, cell_of(summary.exit_status)},
                  {{"wall_seconds"}, seconds_of(summary.wall_ns)},
                  {{"cpu_seconds"}, seconds(summary.cpu_ns)},
                  {{"processes"}, summary.processes},
                  {{"peak_rss_bytes"}, cell_of(summary.peak_rss_bytes)},
                  {{"period_seconds"}, to_seconds(summary.period)},
                  {{"samples"}, summary.samples},
                  {{"sampled_cpu_seconds"}, sampled_seconds(summary)},
                  {{"whole_stack_ratio"}, cell_of(summary.whole_stack_ratio)},
                  {{"samples_taken"}, cell_of(summary.samples_taken)},
                  {{"lost_samples"}, sum_of(summary.lost_samples)},
                  {{"lost_events"}, sum_of(summary.lost_events)},
                  {{"partial_runs"}, sum_of(summary.partial_runs)},
                  {{"marker_hits"}, cell_of(summary.marker_hits)},
                  {{"overhead_cpu_seconds"}, seconds_of(summary.overhead_cpu_ns)},
                  {{"bpf_run_seconds"}, seconds_of(summary.bpf_run_ns)}};
  });
}

void write_json(const Summary& summary, Sink& out) {
  const Table scalars = scalars_of(summary);
  Json object;
  for (size_t at = 0; at < scalars.columns.size(); ++at) {
    Json& slot = object[std::string(scalars.columns[at].key)];
    std::visit(
        [&slot]<typename Value>(const Value& value) {
          if constexpr (!std::is_same_v<Value, std::monostate>) {
            slot = value;
          }
        },
        scalars.rows.front()[at]);
  }
  Json& categories = object["cpu_seconds_by_category"] = Json::object();
  for (const auto& [category, cpu_ns] : summary.cpu_by_category) {
    categories[category] = seconds(cpu_ns);
  }
  object["samples_by_stack"] =
      stack_counts(summary, StackOutcome::kWhole, StackOutcome::kKernelThread);
  object["lost_samples_by_reason"] = summary.lost_samples;
  object["lost_events_by_reason"] = summary.lost_events;
  object["partial_runs_by_reason"] = summary.partial_runs;
  object["degraded"] = summary.degraded;
  object["warnings"] = summary.warnings;
  out << object.dump(2) << "\n";
}

// " (3 ring full, 1 queue full)", or nothing if all are zero.
std::string reasons_text(const Summary::Counts& counts) {
  std::vector<std::string> pieces;
  for (auto [reason, count] : counts) {
    if (count != 0) {
      pieces.push_back(fmt::format("{} {}", count, reason));
      std::ranges::replace(pieces.back(), '_', ' ');
    }
  }
  return pieces.empty() ? "" : " (" + join(pieces, ", ") + ")";
}

std::string counted(const Summary::Counts& counts, std::string_view what) {
  return fmt::format("{} {}{}", sum_of(counts), what, reasons_text(counts));
}

void write_line(Sink& out, std::string_view heading, const std::string& text) {
  out << fmt::format("{:<12} {}\n", heading, text);
}

void write_work(const Summary& summary, Sink& out) {
  const double cpu = seconds(summary.cpu_ns);
  const std::string status =
      summary.exit_status ? fmt::format(", exit status {}", *summary.exit_status) : "";
  write_line(out, "Target", summary.target + status);
  write_line(out, "Wall", summary.wall_ns ? seconds_text(seconds(*summary.wall_ns)) : "-");
  write_line(out, "CPU",
             fmt::format("{} in {} process{}", seconds_text(cpu), summary.processes,
                         summary.processes == 1 ? "" : "es"));
  std::vector<std::pair<std::string, int64_t>> categories(summary.cpu_by_category.begin(),
                                                          summary.cpu_by_category.end());
  std::ranges::stable_sort(categories, std::greater(),
                           [](const auto& each) { return each.second; });
  for (const auto& [category, cpu_ns] : categories) {
    write_line(out, "  " + category,
               fmt::format("{:>9} {:5.1f}%", seconds_text(seconds(cpu_ns)),
                           percent(seconds(cpu_ns), cpu)));
  }
  if (summary.peak_rss_bytes) {
    write_line(out, "Memory",
               bytes_text(static_cast<double>(*summary.peak_rss_bytes)) +
                   " at the peak of the largest process");
  }
}

void write_quality(const Summary& summary, Sink& out) {
  const double cpu = seconds(summary.cpu_ns);
  write_line(out, "Samples",
             fmt::format("{} at {:.0f} Hz: {}, {:.1f}% of the kernel's account", summary.samples,
                         1 / to_seconds(summary.period), seconds_text(sampled_seconds(summary)),
                         percent(sampled_seconds(summary), cpu)));
  if (summary.whole_stack_ratio) {
    const auto cut = stack_counts(summary, StackOutcome::kTruncated, StackOutcome::kNoMapping);
    const auto none = stack_counts(summary, StackOutcome::kExec, StackOutcome::kKernelThread);
    // Rounded down, so that 100% means all.
    write_line(out, "Stacks",
               fmt::format("{:.2f}% whole{}{}", std::floor(*summary.whole_stack_ratio * 1e4) / 100,
                           reasons_text(cut),
                           sum_of(none) > 0 ? "; " + counted(none, "without a user stack") : ""));
  }
  write_line(
      out, "Lost",
      counted(summary.lost_samples, "samples") + ", " + counted(summary.lost_events, "events"));
  if (sum_of(summary.partial_runs) > 0) {
    write_line(out, "Missed", "phases in " + counted(summary.partial_runs, "runs"));
  }
  if (sum_of(summary.degraded) > 0) {
    write_line(out, "Degraded", counted(summary.degraded, "times"));
  }
  if (summary.overhead_cpu_ns) {
    const double own = seconds(*summary.overhead_cpu_ns);
    write_line(
        out, "Overhead",
        fmt::format("{} of CPU, {:.1f}% of the target's, {}", seconds_text(own), percent(own, cpu),
                    summary.bpf_run_ns ? "BPF included" : "BPF not counted"));
  }
  for (const std::string& warning : summary.warnings) {
    write_line(out, "Warning", warning);
  }
}

}  // namespace

void write_summary(const Summary& summary, TableFormat format, Sink& out) {
  if (format == TableFormat::kJson) {
    write_json(summary, out);
  } else if (format == TableFormat::kCsv) {
    write_table(scalars_of(summary), format, out);
  } else {
    write_work(summary, out);
    write_quality(summary, out);
  }
}

}  // namespace phaseprof
