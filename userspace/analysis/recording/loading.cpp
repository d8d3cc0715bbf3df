#include "analysis/recording/loading.h"

#include <absl/container/flat_hash_set.h>
#include <fcntl.h>

#include <cerrno>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "model/keys.h"
#include "store/instrument_results.h"
#include "store/reader.h"

namespace phaseprof {
namespace {

bool is_wanted(const Parts& parts, std::string_view table) {
  const auto is_among = [table](std::initializer_list<std::string_view> tables) {
    return std::ranges::count(tables, table) != 0;
  };
  if (is_among({ProcessRow::kTable, ExecRow::kTable})) {
    return parts.programs;
  }
  if (is_among({PhaseRow::kTable, ScopeRow::kTable})) {
    return parts.programs && (parts.phases || parts.samples);
  }
  if (is_among({StackRow::kTable, FrameRow::kTable, SymbolRow::kTable, NameRow::kTable,
                CodeRow::kTable, LineRow::kTable})) {
    return parts.samples;
  }
  return (table != CommandRow::kTable || parts.commands) &&
         (table != EdgeRow::kTable || parts.edges) &&
         (table != PathRow::kTable || parts.edges || parts.step_files) &&
         (table != StepFilesRow::kTable || parts.step_files) &&
         (table != OffCpuRow::kTable || parts.off_cpu) &&
         (table != BusyRow::kTable || parts.busy_intervals) &&
         (table != SubjectRow::kTable || (parts.subjects && parts.samples));
}

// An outline holds the execs of the samples that have subjects, and no others.
void read_outline_samples(RecordingReader& reader, Rows& rows, SampleGrouper& grouper) {
  if (rows.subjects.empty()) {
    reader.for_each_sampled_stack(
        [&](StackId stack) { grouper.add({.stack = stack, .count = 1}); });
    return;
  }
  absl::flat_hash_set<ExecId> compilers;
  reader.for_each_sampled_subject([&](StackId stack, ExecId exec, SubjectId subject) {
    exec = subject != SubjectId{} ? exec : ExecId{};
    compilers.insert(exec);
    grouper.add({.exec = exec, .stack = stack, .count = 1, .subject = subject});
  });
  rows.execs = reader.read_exec_tools([&compilers](ExecId id) { return compilers.contains(id); });
}

}  // namespace

Recording load_recording(int descriptor, const std::string& name, Parts parts) {
  RecordingReader reader(descriptor, name);
  const Rows head =
      reader.read_tables([](std::string_view table) { return table == CounterRow::kTable; });
  const auto processes = std::ranges::find(head.counters, counter::kProcesses, &CounterRow::name);
  parts.programs =
      parts.programs || processes == head.counters.end() || processes->value <= parts.few_processes;
  const bool has_too_many = parts.subjects && parts.max_subjects != INT64_MAX &&
                            reader.count_rows(SubjectRow::kTable) > parts.max_subjects;
  parts.subjects = parts.subjects && !has_too_many;
  Rows rows =
      reader.read_tables([&parts](std::string_view table) { return is_wanted(parts, table); });
  if (has_too_many) {
    rows.warnings.push_back(
        {"there are too many causes to sum quickly; see the views advice and headers"});
  }
  SampleGrouper grouper;
  std::vector<TimedSample> times;
  std::vector<SampleGroup> waits;
  if (parts.off_cpu) {
    for (const OffCpuRow& row : rows.off_cpu) {
      waits.push_back({row.exec_id, row.stack_id, row.span_id.value_or(PhaseId{}),
                       row.sequence_id.value_or(PhaseId{}), row.length.count() / 1000});
    }
  } else if (parts.samples && parts.programs) {
    reader.for_each_sample([&](SampleRow row) {
      row.subject_id = parts.subjects ? row.subject_id : std::nullopt;
      const uint32_t group = grouper.add(row);
      if (parts.sample_times) {
        times.push_back({row.time, group});
      }
      if (parts.sample_rows) {
        rows.samples.push_back(row);
      }
    });
  } else if (parts.samples) {
    read_outline_samples(reader, rows, grouper);
  }
  try {
    return {std::move(rows), parts.off_cpu ? std::move(waits) : grouper.take(), std::move(times),
            !parts.programs};
  } catch (const Error& problem) {
    throw reader.damage(problem.what());
  }
}

Recording load_recording(const std::string& path, Parts parts) {
  const Fd file = open_file(path, O_RDONLY | O_NONBLOCK);
  if (!file || S_ISDIR(status_of(file).st_mode)) {
    throw system_error("cannot read '" + printable(path) + "'", file ? EISDIR : errno);
  }
  if (!is_instrument_result(file.get())) {
    return load_recording(file.get(), path, parts);
  }
  return {read_instrument_result(file.get(), path), {}};
}

}  // namespace phaseprof
