#include "exporters/trace/trace.h"

#include <fmt/format.h>

#include <map>

#include "analysis/utilization/utilization.h"
#include "base/exit_status.h"
#include "exporters/encoding/json_writer.h"
#include "exporters/trace/trace_layout.h"

namespace phaseprof {
namespace {

enum Group : uint8_t { kSteps = 1, kOutside, kCalls };

constexpr int64_t kBusyPoints = 5000;

class Trace {
 public:
  explicit Trace(Sink& out) : out_(out) { out_ << R"({"displayTimeUnit": "ms", "traceEvents": [)"; }
  void finish() { out_ << "\n]}\n"; }

  void add(const std::string& event) { out_ << std::exchange(separator_, ",\n") << event; }

  void name(Group group, std::string_view text) {
    add(fmt::format(R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":"{}"}}}})",
                    raw(group), text));
  }

  void name(Group group, int track, std::string_view text) {
    add(fmt::format(R"({{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":"{}"}}}})",
                    raw(group), track, text));
  }

  void slice(Group group, int track, int64_t start, int64_t end, std::string_view category,
             std::string_view text, const std::string& arguments) {
    add(fmt::format(
        R"({{"ph":"X","pid":{},"tid":{},"ts":{},"dur":{},"cat":"{}","name":{},"args":{{{}}}}})",
        raw(group), track, start, end - start, category, json_string(text), arguments));
  }

  void count(std::string_view text, std::string_view unit, Nanos time, auto value) {
    add(fmt::format(R"({{"ph":"C","pid":{},"ts":{},"name":"{}","args":{{"{}":{}}}}})", raw(kSteps),
                    time.count() / 1000, text, unit, value));
  }

 private:
  Sink& out_;
  std::string_view separator_ = "\n";
};

std::string usage_text(Measure cpu_ns, Measure peak_rss_bytes) {
  return fmt::format(R"("cpu_seconds":{},"peak_rss_bytes":{})",
                     cpu_ns ? fmt::to_string(to_seconds(Nanos(*cpu_ns))) : "null",
                     peak_rss_bytes ? fmt::to_string(*peak_rss_bytes) : "null");
}

std::string step_text(const StepRow& step) {
  return fmt::format(R"({},"tool":{},"source":{},"exit_status":{},"oom_killed":{},"cache":{})",
                     usage_text(step.cpu_ns, step.peak_rss_bytes), json_string(step.tool),
                     json_string(step.source),
                     step.wait_status ? fmt::to_string(shell_status(*step.wait_status)) : "null",
                     step.oom_killed,
                     step.cache ? json_string(kCacheResultNames.at(raw(*step.cache))) : "null");
}

void add_slices(const Selection& selection, Trace& trace) {
  const std::vector<Slice> slices = lay_out_slices(selection);
  std::map<std::pair<int, int>, int> tracks;
  for (const Slice& slice : slices) {
    tracks[{slice.lane, slice.track}];
  }
  // Track ids start above the group ids, because Perfetto takes a tid equal to its pid for a main
  // thread.
  int last = 100;
  for (auto& [place, id] : tracks) {
    const auto [lane, track] = place;
    id = ++last;
    trace.name(
        lane < 0 ? kOutside : kSteps, id,
        lane < 0 ? "processes" : fmt::format("slot {}{}", lane + 1, track > 0 ? ", beside" : ""));
  }
  for (const Slice& slice : slices) {
    const auto add = [&](std::string_view category, std::string_view name,
                         const std::string& text) {
      trace.slice(slice.lane < 0 ? kOutside : kSteps, tracks.at({slice.lane, slice.track}),
                  slice.start, slice.end, category, name, text);
    };
    if (slice.step != nullptr) {
      add("step", slice.step->name, step_text(*slice.step));
    } else if (const ExecRow* program = slice.program) {
      add("process", program->tool,
          fmt::format(R"({},"pid":{})",
                      usage_text(program->used.cpu_ns, program->used.peak_rss_bytes),
                      selection.recording().process(program->process_id).pid));
    } else {
      add("phase", slice.phase->name,
          fmt::format(R"({},"category":{})",
                      usage_text(slice.phase->used.cpu_ns, slice.phase->used.peak_rss_bytes),
                      json_string(slice.phase->category)));
    }
  }
}

// There may be millions of context switches, so each point is the mean over a stretch of time.
void add_busy_cores(const UtilizationSeries& series, Trace& trace) {
  const Nanos stretch = std::max<Nanos>(series.end / kBusyPoints, std::chrono::milliseconds(1));
  size_t at = 0;
  for (Nanos start{}; start < series.end; start += stretch) {
    const Nanos end = std::min(start + stretch, series.end);
    double busy = 0;
    for (Nanos time = start; time < end;) {
      const Nanos next = at + 1 < series.times.size() ? series.times[at + 1] : Nanos::max();
      busy += series.levels[at] * to_seconds(std::min(next, end) - time);
      time = std::min(next, end);
      at += next <= end ? 1 : 0;
    }
    trace.count("busy cores", "cores", start,
                fmt::format("{:.3f}", busy / to_seconds(end - start)));
  }
}

void add_calls(const std::vector<CallTotal>& calls, Trace& trace) {
  trace.name(kCalls, "call tree, summed");
  // For each depth, the part of the caller's slice that is still free.
  std::vector<Interval> free = {{Nanos(), Nanos::max() / 2}};
  for (const CallTotal& call : calls) {
    free.resize(call.depth + 1);
    const Nanos start = free.back().start;
    free.back().start +=
        std::clamp(Nanos(call.metrics[0].sum.value_or(0)), Nanos(), free.back().end - start);
    const Nanos end = free.back().start;
    trace.slice(kCalls, kCalls, start.count() / 1000, end.count() / 1000, "call", call.function,
                fmt::format(R"("count":{},"throttled":{})", call.count, call.throttled));
    free.push_back({start, end});
  }
}

}  // namespace

void write_trace(const Selection& selection, Sink& out) {
  Trace trace(out);
  trace.name(kSteps, "build");
  trace.name(kOutside, "in no step");
  add_slices(selection, trace);
  for (const MemoryRow& row : selection.recording().rows().memory) {
    trace.count("memory", "rss_bytes", row.time, row.rss_bytes);
  }
  if (const std::optional<UtilizationSeries> series = busy_cores(selection.recording())) {
    add_busy_cores(*series, trace);
  }
  if (!selection.calls().empty()) {
    add_calls(total_calls(selection), trace);
  }
  trace.finish();
}

void write_trace(const std::vector<CallTotal>& calls, Sink& out) {
  Trace trace(out);
  add_calls(calls, trace);
  trace.finish();
}

}  // namespace phaseprof
