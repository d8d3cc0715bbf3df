#include <fcntl.h>

#include "analysis/advice/scheduling.h"
#include "analysis/causes/cause_stacks.h"
#include "analysis/recording/loading.h"
#include "analysis/recording/merger.h"
#include "analysis/recording/process_joiner.h"
#include "analysis/stacks/stack_tally.h"
#include "analysis/utilization/utilization.h"
#include "base/byte_reader.h"
#include "exporters/flame_graph/flame_graph.h"
#include "exporters/folded/folded.h"
#include "exporters/page/page.h"
#include "exporters/pprof/pprof.h"
#include "exporters/trace/trace.h"
#include "exporters/views/advice_view.h"
#include "exporters/views/benchmark_text.h"
#include "exporters/views/calls_view.h"
#include "exporters/views/cause_views.h"
#include "exporters/views/detail_views.h"
#include "exporters/views/diff_view.h"
#include "exporters/views/graph_views.h"
#include "exporters/views/steps_view.h"
#include "exporters/views/summary_view.h"
#include "exporters/views/views.h"
#include "store/columns.h"
#include "store/reader.h"
#include "store/writer.h"
#include "tests/fuzz/targets.h"

namespace phaseprof::fuzz {
namespace {

constexpr const char* kSoundRecording = SOURCE_FOLDER "/tests/recordings/format-1.db";

Parts with_subjects(Parts parts) {
  parts.subjects = true;
  return parts;
}

void write_causes(const Selection& selection, TableFormat format, Sink& out) {
  // So small a limit makes both tallies drop what the first window added.
  CauseTally tally(1000);
  StackTally stacks(1000);
  CauseStacks causes(stacks);
  for (int window = 0; window < 2; ++window) {
    tally.add(selection);
    causes.add(selection);
  }
  causes.finish();
  write_pprof(stacks.finish(), selection.recording(), out);
  const CauseTotals totals = tally.finish();
  for (const auto view : {headers_view, templates_view, compiled_view, passes_view}) {
    write_table(view(totals, SIZE_MAX), format, out);
  }
  write_advice(advise(totals), format, SIZE_MAX, out);
}

void write_schedule(const Selection& selection, TableFormat format, Sink& out) {
  StageTotals stages;
  add_stages(selection, stages);
  write_table(stages_view(stages), format, out);
  if (const std::optional<BuildRows> build = build_rows_of(selection)) {
    write_table(chain_view(selection), format, out);
    write_advice(advise_scheduling(*build, judge_build(*build), 1 << 25, 1 << 26), format, SIZE_MAX,
                 out);
  }
  attempt([&] { write_prediction(predict(selection.recording(), {.jobs = 1}), format, out); });
  attempt([&] {
    write_prediction(
        predict(selection.recording(), {.cores = 1, .drops_ordering = true, .touched = {"a.h"}}),
        format, out);
  });
}

void write_reports(const Selection& selection, TableFormat format, Sink& out) {
  const auto write = [&](const Table& table) { write_table(table, format, out); };
  const auto write_curve = [&](const std::vector<UtilizationSeries>& series) {
    const std::vector<Nanos> windows = {usual_windows(selection.recording().wall()).front(),
                                        Nanos(10'000'000)};
    write(utilization_view(utilization_curve(series, windows)));
  };
  write_summary(summarize(selection), format, out);
  PhaseTally phases;
  phases.add_samples(selection);
  phases.add_processes(selection);
  write(phases_view(phases));
  write(processes_view(selection));
  FunctionTally functions;
  functions.add(selection);
  write(functions_view(functions));
  write_causes(selection, format, out);
  write_schedule(selection, format, out);
  attempt([&] { write(steps_view(selection, "wait", SIZE_MAX)); });
  attempt([&] { write(scopes_view(selection)); });
  attempt([&] { write_calls(selection, {}, format, out); });
  attempt([&] { write_curve({build_utilization(selection.recording())}); });
  attempt([&] { write_curve(pause_utilization(selection, {"*"}, format == TableFormat::kJson)); });
}

void write_exports(const Selection& selection, Sink& out) {
  write_folded(label_stacks(selection), out);
  write_flame_graph(label_stacks(selection), "title", out);
  write_pprof(selection, out);
  write_trace(selection, out);
  static SandboxClient sandbox(BUILD_FOLDER "/phaseprof");
  out << page_html(selection, {.sandbox = &sandbox});
  attempt([&] { write_benchmark_text(selection, out); });
  attempt([&] { write_calls_folded(selection, {}, out); });
}

void write_comparison(const Selection& selection, Sink& out) {
  static const Recording sound = load_recording(kSoundRecording, kAllParts);
  const Selection before(sound);
  Runs base;
  Runs now;
  base.add(before);
  now.add(selection);
  const Comparison comparison = compare(base, now, {});
  write_diff(comparison, failures_above(comparison, 1), TableFormat::kText, SIZE_MAX, out);
  // The sound recording has no causes, so these are compared with their own double.
  Runs twice = now;
  twice.add(selection);
  twice.runs.pop_back();
  compare_causes(now, twice, 0, 0);
  StackTally stacks(1000);
  stacks.add(label_stacks(before), 1, true);
  stacks.add(label_stacks(selection));
  write_differential_flame_graph(stacks.finish(), out);
}

void show(const Fd& file) {
  const Fd nowhere = open_file("/dev/null", O_WRONLY);
  Sink out(nowhere.get(), "nowhere");
  const Recording recording = load_recording(path_of(file.get()), with_subjects(kAllParts));
  const Selection all(recording);
  write_reports(all, TableFormat::kText, out);
  write_exports(all, out);
  attempt([&] { write_comparison(all, out); });
  attempt([&] {
    write_reports(Selection(recording, {{"*"}, {"*a*"}, {"*"}}), TableFormat::kJson, out);
  });
  const Recording outline =
      load_recording(path_of(file.get()), {.programs = false, .subjects = true});
  write_summary(summarize(Selection(outline)), TableFormat::kCsv, out);
  PhaseTally phases;
  ProcessJoiner joiner(
      [&phases](const Recording& whole) { phases.add_processes(Selection(whole)); });
  joiner.add(recording, {});
  joiner.add(recording, recording.wall());
  joiner.finish();
  Merger merger;
  merger.add(recording);
  merger.add(recording);
  const Recording merged = merger.finish();
  write_summary(summarize(Selection(merged)), TableFormat::kText, out);
  write_trace(Selection(merged), out);
}

template <typename Value>
void change(Value& value, ByteReader& reader) {
  if constexpr (requires { value.has_value(); }) {
    if (reader.read<uint8_t>() == 0) {
      value.reset();
    } else {
      change(value.emplace(), reader);
    }
  } else if constexpr (std::is_same_v<Value, std::string>) {
    const auto bytes = reader.take(reader.read<uint8_t>() % 32);
    value.assign(bytes.begin(), bytes.end());
  } else if constexpr (std::is_same_v<Value, double>) {
    value = reader.read<double>();
  } else if constexpr (std::is_same_v<Value, Owner>) {
    value = {{"unit", std::string(reader.read<uint8_t>(), 'x')}};
  } else if constexpr (requires { value.resize(0); }) {
    value.resize(reader.read<uint8_t>() % 8);
    for (auto& element : value) {
      change(element, reader);
    }
  } else {
    // A small number, shifted, reaches both the ids that exist and the ends of the range.
    const auto small = static_cast<uint64_t>(int64_t{reader.read<int8_t>()});
    const auto shape = reader.read<uint8_t>();
    const auto number = static_cast<int64_t>((small << shape % 64) - shape / 128);
    if constexpr (column::Named<Value>) {
      value = static_cast<Value>(small % column::names_of(value).size());
    } else {
      value = static_cast<Value>(number);
    }
  }
}

// Applies `visit` to the element of a tuple that the next byte chooses.
template <typename Tuple, typename Visit>
void choose(Tuple tuple, ByteReader& reader, const Visit& visit) {
  const size_t chosen = reader.read<uint8_t>() % std::tuple_size_v<Tuple>;
  size_t at = 0;
  std::apply([&](auto&... each) { ((at++ == chosen ? visit(each) : void()), ...); }, tuple);
}

// Gives the samples subjects of every kind, as the recording is older than that table.
void add_subjects(Rows& rows) {
  const auto add = [&rows](uint32_t parent, SubjectKind kind, const char* name) {
    rows.subjects.push_back({static_cast<SubjectId>(rows.subjects.size() + 1),
                             parent != 0 ? std::optional(SubjectId{parent}) : std::nullopt, kind,
                             name, "optimize", "/src/a.h", 3});
  };
  add(0, SubjectKind::kFile, "/src/a.cpp");
  add(1, SubjectKind::kFile, "/src/a.h");
  add(2, SubjectKind::kFile, "/usr/include/b.h");
  add(3, SubjectKind::kTemplate, "Box");
  add(0, SubjectKind::kTemplate, "Box::get");
  add(0, SubjectKind::kFunction, "main");
  add(6, SubjectKind::kPass, "pre");
  add(0, SubjectKind::kNone, "starting up");
  for (size_t at = 0; at < rows.samples.size(); ++at) {
    rows.samples[at].subject_id = rows.subjects[at % rows.subjects.size()].id;
  }
}

// Likewise for the graph: each step needs the one before, and the last runs under a sub-make.
void add_graph(Rows& rows) {
  const StepRow& last = rows.steps.back();
  rows.paths = {{PathId{1}, "/src/a.h"}};
  rows.drivers = {
      {.id = DriverId{1}, .tool = "make", .end = last.end, .wall = last.end, .slots = 2},
      {.id = DriverId{2},
       .parent_id = DriverId{1},
       .tool = "make",
       .end = last.end,
       .wall = last.wall,
       .slots = 1,
       .jobserver = Jobserver::kLost}};
  const StepRow* before = nullptr;
  for (StepRow& step : rows.steps) {
    step.stage = Stage::kBuild;
    step.driver_id = DriverId{&step == &last ? 2U : 1U};
    step.files_read = 1;
    rows.step_files.push_back({step.id, {PathId{1}}});
    if (before != nullptr) {
      rows.edges.push_back({step.id, before->id, before->end, PathId{1}});
    }
    before = &step;
  }
}

Rows sound_rows() {
  const Fd file = open_file(kSoundRecording, O_RDONLY);
  RecordingReader reader(file.get(), kSoundRecording);
  Rows rows = reader.read_tables([](std::string_view) { return true; });
  reader.for_each_sample([&rows](const SampleRow& row) { rows.samples.push_back(row); });
  for (CodeRow& code : rows.code) {
    code.bytes.resize(std::min<size_t>(code.bytes.size(), 32));
  }
  add_subjects(rows);
  add_graph(rows);
  return rows;
}

}  // namespace

void recording(std::string_view input) {
  show(file_with(input));
}

void calls(std::string_view input) {
  show(file_with(input));
}

void rows(std::string_view input) {
  static const Rows sound = sound_rows();
  Rows changed = sound;
  ByteReader reader({reinterpret_cast<const uint8_t*>(input.data()), input.size()});
  while (!reader.at_end()) {
    choose(changed.tables(), reader, [&reader](auto& table) {
      const size_t place = reader.read<uint8_t>();
      if (place == UINT8_MAX) {
        table.clear();
      } else {
        auto& row = table.empty() || place == UINT8_MAX - 1 ? table.emplace_back()
                                                            : table[place % table.size()];
        choose(row.fields(), reader, [&reader](auto& field) { change(field, reader); });
      }
    });
  }
  const Fd file = file_with("");
  RecordingWriter writer(file.get(), "changed");
  writer.write(changed);
  writer.finish();
  show(file);
}

}  // namespace phaseprof::fuzz
