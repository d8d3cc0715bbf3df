#include "exporters/views/summary_lines.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "exporters/encoding/units.h"
#include "exporters/views/build_lines.h"
#include "exporters/views/cause_lines.h"
#include "exporters/views/verdict_lines.h"

namespace phaseprof {
namespace {

using Section = SummaryLine::Section;

constexpr size_t kCategoriesInALine = 5;
constexpr size_t kLeastSlowestLines = 3;
constexpr size_t kMaxTargetCharacters = 200;

double percent(double part, double whole) {
  return whole > 0 ? 100 * part / whole : 0;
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

void add_run_lines(const Summary& summary, SummaryLines& lines) {
  const std::string status =
      summary.exit_status ? fmt::format(", exit status {}", *summary.exit_status) : "";
  if (!summary.build_id.empty()) {
    lines.push_back({Section::kRun, "Build",
                     fmt::format("{}, begun at {}", summary.build_id,
                                 clock_text(Nanos(summary.start_unix_ns.value_or(0))))});
  }
  lines.push_back(
      {Section::kRun, "Target", shorten(summary.target, kMaxTargetCharacters) + status});
  lines.push_back(
      {Section::kRun, "Time",
       fmt::format("{} wall, {} of CPU in {} process{}",
                   summary.wall_ns ? seconds_text(to_seconds(Nanos(*summary.wall_ns))) : "unknown",
                   seconds_text(to_seconds(Nanos(summary.cpu_ns))), summary.processes,
                   summary.processes == 1 ? "" : "es")});
  if (summary.build.steps > 0) {
    add_step_lines(summary.build, lines);
  }
  if (summary.build.verdict) {
    add_verdict_lines(*summary.build.verdict, lines);
  }
}

// "other" says nothing, so a tool that takes a large share of a build is named: " (nm 15.9%)".
std::string largest_other_text(const Summary& summary) {
  constexpr double kLeastPercent = 10;
  constexpr size_t kMaxToolCharacters = 16;
  if (summary.build.steps == 0 || summary.largest_other_tool.empty()) {
    return "";
  }
  const auto& [tool, cpu_ns] = *summary.largest_other_tool.begin();
  const double share = percent(to_seconds(Nanos(cpu_ns)), to_seconds(Nanos(summary.cpu_ns)));
  return share < kLeastPercent
             ? ""
             : fmt::format(" ({} {:.1f}%)", shorten(tool, kMaxToolCharacters), share);
}

void add_category_lines(const Summary& summary, SummaryLines& lines) {
  std::vector<std::pair<std::string, int64_t>> categories(summary.cpu_by_category.begin(),
                                                          summary.cpu_by_category.end());
  std::ranges::stable_sort(categories, std::greater(),
                           [](const auto& each) { return each.second; });
  for (size_t at = 0; at < categories.size(); ++at) {
    if (at % kCategoriesInALine == 0) {
      lines.push_back({Section::kCpu, at == 0 ? "CPU" : ""});
    }
    lines.back().text += fmt::format(
        "{}{} {:.1f}%{}", at % kCategoriesInALine == 0 ? "" : ", ", categories[at].first,
        percent(to_seconds(Nanos(categories[at].second)), to_seconds(Nanos(summary.cpu_ns))),
        categories[at].first == kOtherCategory ? largest_other_text(summary) : "");
  }
}

void add_peak_lines(const Summary& summary, SummaryLines& lines) {
  std::vector<std::string> peaks;
  if (const Measure bytes = summary.build.peak_rss_bytes) {
    peaks.push_back(bytes_text(static_cast<double>(*bytes)) + " at once");
  }
  if (const Measure bytes = summary.peak_rss_bytes;
      bytes && (peaks.empty() || summary.build.steps == 0)) {
    peaks.push_back(bytes_text(static_cast<double>(*bytes)) + " in the largest process");
  }
  if (!peaks.empty()) {
    lines.push_back({Section::kMemory, "Peak memory", join(peaks, ", ")});
  }
  add_memory_lines(summary.build, lines);
}

void add_sample_lines(const Summary& summary, SummaryLines& lines) {
  const double sampled = summary.sampled_seconds();
  lines.push_back(
      {Section::kQuality, "Samples",
       fmt::format("{} at {:.0f} Hz: {}, {}", summary.samples, 1 / to_seconds(summary.period),
                   seconds_text(sampled),
                   summary.scope.empty()
                       ? fmt::format("{:.1f}% of the kernel's account",
                                     percent(sampled, to_seconds(Nanos(summary.cpu_ns))))
                       : "all in the scope '" + summary.scope + "'")});
  if (summary.whole_stack_ratio) {
    const auto cut = summary.stack_counts(StackOutcome::kTruncated, StackOutcome::kNoMapping);
    const auto none = summary.stack_counts(StackOutcome::kExec, StackOutcome::kKernelThread);
    // Rounded down, so that 100% means all.
    lines.push_back(
        {Section::kQuality, "Stacks",
         fmt::format("{:.2f}% whole{}{}", std::floor(*summary.whole_stack_ratio * 1e4) / 100,
                     reasons_text(cut),
                     sum_of(none) > 0 ? "; " + counted(none, "without a user stack") : "")});
  }
}

void add_quality_lines(const Summary& summary, SummaryLines& lines) {
  if (summary.period > Nanos()) {
    add_sample_lines(summary, lines);
  }
  lines.push_back(
      {Section::kQuality, "Lost",
       counted(summary.lost_samples, "samples") + ", " + counted(summary.lost_events, "events")});
  if (sum_of(summary.partial_runs) > 0) {
    lines.push_back(
        {Section::kQuality, "Missed", "phases in " + counted(summary.partial_runs, "runs")});
  }
  if (sum_of(summary.degraded) > 0) {
    lines.push_back({Section::kQuality, "Degraded", counted(summary.degraded, "times")});
  }
  if (summary.overhead_cpu_ns) {
    const double own = to_seconds(Nanos(*summary.overhead_cpu_ns));
    lines.push_back({Section::kQuality, "Overhead",
                     fmt::format("{} of CPU, {:.1f}% of the target's, {}", seconds_text(own),
                                 percent(own, to_seconds(Nanos(summary.cpu_ns))),
                                 summary.bpf_run_ns ? "BPF included" : "BPF not counted")});
  }
}

}  // namespace

std::vector<SummaryLine> summary_lines(const Summary& summary, size_t max_lines) {
  SummaryLines lines;
  add_run_lines(summary, lines);
  const ptrdiff_t after_verdict = std::ssize(lines);
  add_category_lines(summary, lines);
  SummaryLines rest;
  add_peak_lines(summary, rest);
  add_quality_lines(summary, rest);
  const auto room = [&] { return max_lines - std::min(max_lines, lines.size() + rest.size()); };
  SummaryLines findings = finding_lines(summary.build);
  const size_t for_findings = room() - std::min<size_t>(room(), summary.warnings.empty() ? 0 : 1);
  findings.resize(std::min(findings.size(), for_findings));
  lines.insert(lines.begin() + after_verdict, findings.begin(), findings.end());
  const size_t for_warnings = std::min(
      summary.warnings.size(), std::max(room(), kLeastSlowestLines + 1) - kLeastSlowestLines);
  for (size_t at = 0; at < for_warnings; ++at) {
    rest.push_back({Section::kWarning, "Warning", summary.warnings[at]});
  }
  if (const size_t more = summary.warnings.size() - for_warnings; more > 0) {
    rest.back().text += fmt::format(" (phaseprof report shows {} more)", more);
  }
  add_cause_lines(summary, room(), lines);
  add_slowest_lines(summary.build, room(), lines);
  lines.insert(lines.end(), rest.begin(), rest.end());
  return lines;
}

}  // namespace phaseprof
