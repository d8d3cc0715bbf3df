#include "exporters/views/calls_view.h"

#include <fmt/format.h>

#include "analysis/stacks/labeller.h"
#include "base/error.h"
#include "base/text.h"
#include "exporters/trace/trace.h"
#include "model/keys.h"

namespace phaseprof {
namespace {

struct Metric {
  std::string_view unit;
  double per_text_unit;
  double per_key_unit;
  std::array<std::string_view, 6> keys;
};

// In the order of kCallMetrics.
constexpr std::array<Metric, kCallMetrics.size()> kMetrics = {{
    {"sec",
     1e9,
     1e9,
     {"sum_seconds", "mean_seconds", "min_seconds", "max_seconds", "stddev_seconds",
      "self_percent"}},
    {"sec",
     1e9,
     1e9,
     {"cpu_sum_seconds", "cpu_mean_seconds", "cpu_min_seconds", "cpu_max_seconds",
      "cpu_stddev_seconds", "cpu_self_percent"}},
    {"MiB",
     0x1p20,
     1,
     {"peak_rss_sum_bytes", "peak_rss_mean_bytes", "peak_rss_min_bytes", "peak_rss_max_bytes",
      "peak_rss_stddev_bytes", "peak_rss_self_percent"}},
}};
constexpr std::array<std::string_view, 6> kHeadings = {"SUM", "MEAN",   "MIN",
                                                       "MAX", "STDDEV", "% SELF"};

struct Calls {
  std::vector<CallTotal> totals;
  std::vector<size_t> metrics;
};

Calls gather(const Selection& selection, const CallsOptions& options) {
  if (selection.calls().empty()) {
    throw Error("the recording has no calls", "record with --calls GLOB, or with --instrumented");
  }
  Calls calls{total_calls(selection, options.tree)};
  calls.totals.resize(std::min(calls.totals.size(), options.limit));
  const std::string usual = selection.recording().fact(fact::kCallMetrics);
  for (size_t at = 0; at < kCallMetrics.size(); ++at) {
    const bool is_asked = std::ranges::count(options.metrics, kCallMetrics[at]) != 0;
    const auto has_it = [at](const CallRow* call) { return call->metrics[at].sum.has_value(); };
    if (is_asked && std::ranges::none_of(selection.calls(), has_it)) {
      throw Error(fmt::format("the calls have no metric '{}'", kCallMetrics[at]),
                  "record with --metric, or set PHASEPROF_METRICS");
    }
    if (is_asked ||
        (options.metrics.empty() && std::ranges::count(split(usual, ','), kCallMetrics[at]) != 0)) {
      calls.metrics.push_back(at);
    }
  }
  calls.metrics.resize(std::max<size_t>(calls.metrics.size(), 1));
  return calls;
}

// In the order of kHeadings.
std::array<std::optional<double>, 6> figures_of(const CallTotal& total, size_t metric,
                                                double unit) {
  const Tally& tally = total.metrics[metric];
  if (!tally.sum) {
    return {};
  }
  const auto scaled = [unit](auto value) {
    return value ? std::optional(static_cast<double>(*value) / unit) : std::nullopt;
  };
  return {scaled(tally.sum),          scaled(total.mean(metric)),      scaled(Measure(tally.min)),
          scaled(Measure(tally.max)), scaled(total.deviation(metric)), total.self_percent(metric)};
}

std::string label_of(const CallTotal& total, size_t width) {
  const size_t indent = std::min(2 * static_cast<size_t>(std::max(total.depth - 1, 0)), width / 2);
  return shorten(
             fmt::format(">>> {:{}}{}{}", "", indent, total.depth > 0 ? "|_" : "", total.function),
             width) +
         (total.throttled ? " [throttled]" : "") + (total.truncated ? " [truncated]" : "");
}

Fields text_fields(const CallTotal& total, size_t metric, size_t width) {
  Fields fields = {{{"", "LABEL"}, Verbatim{label_of(total, width)}},
                   {{"", "COUNT"}, total.count},
                   {{"", "DEPTH"}, int64_t{total.depth}},
                   {{"", "METRIC"}, std::string(kCallMetrics[metric])},
                   {{"", "UNITS"}, std::string(kMetrics[metric].unit)}};
  const auto figures = figures_of(total, metric, kMetrics[metric].per_text_unit);
  for (size_t at = 0; at < figures.size(); ++at) {
    const int digits = at + 1 == figures.size() ? 1 : kMetrics[metric].unit == "sec" ? 9 : 3;
    Cell& cell = fields.emplace_back(Column{"", kHeadings[at], true}, std::monostate()).second;
    if (figures[at]) {
      cell = fmt::format("{:.{}f}", *figures[at], digits);
    }
  }
  return fields;
}

Fields keyed_fields(const CallTotal& total, const std::vector<size_t>& metrics) {
  Fields fields = {{{"label"}, std::string(total.function)},
                   {{"depth"}, int64_t{total.depth}},
                   {{"count"}, total.count}};
  for (size_t metric = 0; metric < kMetrics.size(); ++metric) {
    const auto figures = figures_of(total, metric, kMetrics[metric].per_key_unit);
    for (size_t at = 0;
         at < figures.size() && (metric == 0 || std::ranges::count(metrics, metric) != 0); ++at) {
      fields.emplace_back(Column{kMetrics[metric].keys[at]}, cell_of(figures[at]));
    }
  }
  fields.insert(fields.end(), {{{"throttled"}, total.throttled}, {{"truncated"}, total.truncated}});
  return fields;
}

std::vector<std::string> notes_of(const Selection& selection, const Calls& calls) {
  const Recording& recording = selection.recording();
  const Measure cost = recording.counter(counter::kCallCostPs);
  std::vector<std::string> notes = {
      cost ? fmt::format("Measuring costs {:.3f} us a call, which the times include.",
                         static_cast<double>(*cost) / 1e6)
           : "The cost of measuring a call is not known."};
  if (std::ranges::any_of(calls.totals, &CallTotal::throttled)) {
    notes.emplace_back(
        "[throttled] Short and hot, so later calls were not recorded; --throttle-count 0 records "
        "all.");
  }
  if (std::ranges::any_of(calls.totals, &CallTotal::truncated)) {
    notes.emplace_back("[truncated] Deeper calls count as this one's own; see --max-depth.");
  }
  const auto is_loss = [](const CounterRow& row) {
    return row.name.starts_with(counter::kLostEvents) && row.value > 0;
  };
  if (!recording.rows().missed.empty() || std::ranges::any_of(recording.rows().counters, is_loss)) {
    notes.emplace_back("Some calls may be missing; the summary says why.");
  }
  return notes;
}

}  // namespace

void write_calls(const Selection& selection, const CallsOptions& options, TableFormat format,
                 Sink& out) {
  const Calls calls = gather(selection, options);
  if (format != TableFormat::kText) {
    write_table(
        tabulate(calls.totals,
                 [&](const CallTotal& total) { return keyed_fields(total, calls.metrics); }),
        format, out);
    return;
  }
  for (const size_t metric : calls.metrics) {
    Table table = tabulate(calls.totals, [&](const CallTotal& total) {
      return text_fields(total, metric, options.label_width);
    });
    table.notes =
        metric == calls.metrics.back() ? notes_of(selection, calls) : std::vector<std::string>(1);
    write_table(table, format, out);
  }
}

void write_calls_folded(const Selection& selection, const CallsOptions& options, Sink& out) {
  const Calls calls = gather(selection, options);
  const size_t metric = calls.metrics.front();
  std::vector<std::string> path;
  std::vector<std::string> lines;
  for (const CallTotal& total : calls.totals) {
    path.resize(total.depth);
    path.push_back(foldable(std::string(total.function)));
    if (const Measure sum = total.metrics[metric].sum; sum > total.of_children[metric]) {
      lines.push_back(fmt::format("{} {}\n", join(path, ";"), *sum - total.of_children[metric]));
    }
  }
  std::ranges::sort(lines);
  for (const std::string& line : lines) {
    out << line;
  }
}

void write_calls_trace(const Selection& selection, const CallsOptions& options, Sink& out) {
  write_trace(gather(selection, options).totals, out);
}

}  // namespace phaseprof
