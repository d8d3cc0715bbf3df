#include "exporters/trace/trace.h"

#include <absl/functional/function_ref.h>
#include <fmt/format.h>

#include <map>

#include "analysis/builds/chain_links.h"
#include "analysis/utilization/utilization.h"
#include "base/exit_status.h"
#include "exporters/encoding/json_writer.h"
#include "exporters/trace/trace_layout.h"

namespace phaseprof {
namespace {

enum Group : uint8_t { kSteps = 1, kOutside, kCalls };

constexpr int64_t kBusyPoints = 5000;

using WriteArguments = absl::FunctionRef<void(JsonWriter&)>;

class Trace {
 public:
  explicit Trace(Sink& out) : out_(out) { out_ << R"({"displayTimeUnit": "ms", "traceEvents": [)"; }
  void finish() { out_ << "\n]}\n"; }

  void name(Group group, std::string_view text) {
    JsonWriter json;
    json.open('{').field("ph", "M").field("name", "process_name").field("pid", raw(group));
    add(json, [text](JsonWriter& arguments) { arguments.field("name", text); });
  }

  void name(Group group, int track, std::string_view text) {
    JsonWriter json;
    json.open('{').field("ph", "M").field("name", "thread_name").field("pid", raw(group));
    add(json.field("tid", track), [text](JsonWriter& arguments) { arguments.field("name", text); });
  }

  // `start` and `end` are in microseconds.
  void slice(Group group, int track, int64_t start, int64_t end, std::string_view category,
             std::string_view text, WriteArguments write_arguments) {
    JsonWriter json;
    json.open('{').field("ph", "X").field("pid", raw(group)).field("tid", track);
    json.field("ts", start).field("dur", end - start).field("cat", category).field("name", text);
    add(json, write_arguments);
  }

  // One end of an arrow, which attaches to the innermost slice that is open on the track at `time`.
  void flow(bool is_start, size_t id, int track, int64_t time, std::string_view file) {
    JsonWriter json;
    json.open('{').field("ph", is_start ? "s" : "f").field("bp", "e").field("id", id);
    json.field("pid", raw(kSteps)).field("tid", track).field("ts", time);
    add(json.field("cat", "chain").field("name", "critical path"),
        [file](JsonWriter& arguments) { arguments.field("file", file); });
  }

  void count(std::string_view text, Nanos time, WriteArguments write_arguments) {
    JsonWriter json;
    json.open('{').field("ph", "C").field("pid", raw(kSteps)).field("ts", time.count() / 1000);
    add(json.field("name", text), write_arguments);
  }

 private:
  // Completes an event with its "args" object, and writes it on a line of its own.
  void add(JsonWriter& event, WriteArguments write_arguments) {
    write_arguments(event.key("args").open('{'));
    out_ << std::exchange(separator_, ",\n") << event.close('}').close('}').take();
  }

  Sink& out_;
  std::string_view separator_ = "\n";
};

void write_usage(Measure cpu_ns, Measure peak_rss_bytes, JsonWriter& json) {
  json.field("cpu_seconds", cpu_ns ? std::optional(to_seconds(Nanos(*cpu_ns))) : std::nullopt);
  json.field("peak_rss_bytes", peak_rss_bytes);
}

void write_step(const StepRow& step, JsonWriter& json) {
  write_usage(step.cpu_ns, step.peak_rss_bytes, json);
  json.field("tool", step.tool).field("source", step.source);
  json.field("exit_status",
             step.wait_status ? Measure(shell_status(*step.wait_status)) : Measure());
  json.field("oom_killed", step.oom_killed);
  json.field("cache",
             step.cache ? std::optional(kCacheResultNames.at(raw(*step.cache))) : std::nullopt);
}

// Draws an arrow for each edge of the critical path, from the moment at which the earlier step let
// the later one start. `tracks` has the track of each step.
void add_chain_flows(const Selection& selection,
                     const absl::flat_hash_map<const StepRow*, int>& tracks, Trace& trace) {
  const std::optional<BuildRows> build = build_rows_of(selection);
  const std::vector<ChainLink> links = build ? find_chain_links(*build) : std::vector<ChainLink>();
  for (size_t at = 1; at < links.size(); ++at) {
    const StepRow* from = links[at - 1].step;
    const StepRow* to = links[at].step;
    const std::string_view file =
        links[at].file != nullptr ? std::string_view(links[at].file->path) : "";
    const int64_t start = to->start().count() / 1000;
    // The arrow must begin inside its slice, and must not point back in time.
    const int64_t ready =
        std::max(from->start().count() / 1000, std::min(links[at].ready.count() / 1000, start) - 1);
    trace.flow(true, at, tracks.at(from), ready, file);
    trace.flow(false, at, tracks.at(to), start, file);
  }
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
  absl::flat_hash_map<const StepRow*, int> step_tracks;
  for (const Slice& slice : slices) {
    const auto add = [&](std::string_view category, std::string_view name,
                         WriteArguments write_arguments) {
      trace.slice(slice.lane < 0 ? kOutside : kSteps, tracks.at({slice.lane, slice.track}),
                  slice.start, slice.end, category, name, write_arguments);
    };
    if (slice.step != nullptr) {
      step_tracks[slice.step] = tracks.at({slice.lane, slice.track});
      add("step", slice.step->name, [&](JsonWriter& json) { write_step(*slice.step, json); });
    } else if (const ExecRow* program = slice.program) {
      add("process", program->tool, [&](JsonWriter& json) {
        write_usage(program->used.cpu_ns, program->used.peak_rss_bytes, json);
        json.field("pid", selection.recording().process(program->process_id).pid);
      });
    } else {
      add("phase", slice.phase->name, [&](JsonWriter& json) {
        write_usage(slice.phase->used.cpu_ns, slice.phase->used.peak_rss_bytes, json);
        json.field("category", slice.phase->category);
      });
    }
  }
  add_chain_flows(selection, step_tracks, trace);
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
    trace.count("busy cores", start, [&](JsonWriter& json) {
      json.key("cores").rounded(busy / to_seconds(end - start), 3);
    });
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
                [&](JsonWriter& json) {
                  json.field("count", call.count).field("throttled", call.throttled);
                });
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
    trace.count("memory", row.time,
                [&](JsonWriter& json) { json.field("rss_bytes", row.rss_bytes); });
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
