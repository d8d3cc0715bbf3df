#include "analysis/recording/selected_rows.h"

#include "base/error.h"
#include "model/keys.h"

namespace phaseprof {
namespace {

template <typename Id>
using IdSet = absl::flat_hash_set<Id>;

template <typename Row, typename Id>
void keep_only(std::vector<Row>& rows, Id Row::*id, const IdSet<Id>& kept) {
  std::erase_if(rows, [&](const Row& row) { return !kept.contains(row.*id); });
}

template <typename Row, typename Id>
IdSet<Id> ids_in(const std::vector<Row>& rows, Id Row::*id) {
  IdSet<Id> ids;
  for (const Row& row : rows) {
    ids.insert(row.*id);
  }
  return ids;
}

// A merged recording's sample rows still have their windows' ids. The groups have the right ones.
void restore_samples(const Recording& recording, Rows& rows) {
  const auto unless_none = []<typename Id>(Id id) {
    return id != Id{} ? std::optional(id) : std::nullopt;
  };
  int64_t count = 0;
  for (const SampleGroup& group : recording.samples()) {
    count += group.count;
  }
  if (count != std::ssize(rows.samples)) {
    throw Error("the sampling frequency changed within these windows, and a recording has only one",
                "choose a shorter time");
  }
  for (size_t at = 0; at < rows.samples.size(); ++at) {
    const SampleGroup& group = recording.samples().at(recording.sample_times().at(at).group);
    SampleRow& row = rows.samples[at];
    row.time = recording.sample_times()[at].time;
    row.exec_id = group.exec;
    row.stack_id = group.stack;
    row.span_id = unless_none(group.span);
    row.sequence_id = unless_none(group.sequence);
    row.subject_id = unless_none(group.subject);
  }
}

void keep_programs(const Selection& selection, Rows& rows) {
  std::erase_if(rows.execs, [&](const ExecRow& row) { return !selection.has(row.id); });
  const IdSet<ExecId> execs = ids_in(rows.execs, &ExecRow::id);
  keep_only(rows.processes, &ProcessRow::id, ids_in(rows.execs, &ExecRow::process_id));
  keep_only(rows.phases, &PhaseRow::exec_id, execs);
  keep_only(rows.missed, &MissedRow::exec_id, execs);
  keep_only(rows.samples, &SampleRow::exec_id, execs);
  keep_only(rows.scopes, &ScopeRow::phase_id, ids_in(rows.phases, &PhaseRow::id));
  rows.calls.clear();
  for (const CallRow* call : selection.calls()) {
    rows.calls.push_back(*call);
  }
}

void keep_steps(const Selection& selection, Rows& rows) {
  rows.steps.clear();
  IdSet<DriverId> drivers;
  for (const StepRow* step : selection.steps()) {
    rows.steps.push_back(*step);
    drivers.insert(step->driver_id.value_or(DriverId{}));
  }
  const IdSet<StepId> steps = ids_in(rows.steps, &StepRow::id);
  keep_only(rows.drivers, &DriverRow::id, drivers);
  keep_only(rows.commands, &CommandRow::step_id, steps);
  keep_only(rows.edges, &EdgeRow::step_id, steps);
  keep_only(rows.edges, &EdgeRow::needs_id, steps);
  keep_only(rows.step_files, &StepFilesRow::step_id, steps);
  IdSet<PathId> paths;
  for (const EdgeRow& edge : rows.edges) {
    paths.insert(edge.path_id.value_or(PathId{}));
  }
  for (const StepFilesRow& files : rows.step_files) {
    paths.insert(files.reads.begin(), files.reads.end());
    paths.insert(files.writes.begin(), files.writes.end());
  }
  keep_only(rows.paths, &PathRow::id, paths);
}

void keep_what_samples_name(const Recording& recording, Rows& rows) {
  keep_only(rows.stacks, &StackRow::id, ids_in(rows.samples, &SampleRow::stack_id));
  IdSet<FrameId> frames;
  for (const StackRow& stack : rows.stacks) {
    frames.insert(stack.frames.begin(), stack.frames.end());
  }
  keep_only(rows.frames, &FrameRow::id, frames);
  keep_only(rows.symbols, &SymbolRow::frame_id, frames);
  const IdSet<FileId> files = ids_in(rows.frames, &FrameRow::file_id);
  keep_only(rows.files, &FileRow::id, files);
  keep_only(rows.code, &CodeRow::file_id, files);
  keep_only(rows.lines, &LineRow::file_id, files);
  IdSet<NameId> names;
  for (const SymbolRow& row : rows.symbols) {
    names.insert({row.function, row.source.value_or(NameId{}), row.variant.value_or(NameId{})});
  }
  for (const LineRow& row : rows.lines) {
    names.insert(row.source.value_or(NameId{}));
  }
  keep_only(rows.names, &NameRow::id, names);
  IdSet<SubjectId> subjects;
  for (const SampleRow& sample : rows.samples) {
    for (auto id = sample.subject_id; id && subjects.insert(*id).second;) {
      id = recording.subject(*id).parent_id;
    }
  }
  keep_only(rows.subjects, &SubjectRow::id, subjects);
}

}  // namespace

Rows selected_rows(const Selection& selection, bool is_filtered) {
  Rows rows = selection.recording().rows();
  restore_samples(selection.recording(), rows);
  // The stacks of long waits are read only in place of the samples.
  rows.unmeasured_tables.push_back(OffCpuRow::kTable);
  std::erase_if(rows.counters,
                [](const CounterRow& row) { return row.name == counter::kOffCpuLeastNs; });
  if (is_filtered) {
    keep_programs(selection, rows);
    keep_steps(selection, rows);
    rows.facts.push_back({fact::kFiltered, "true"});
    rows.causes.clear();
    std::erase_if(rows.counters,
                  [](const CounterRow& row) { return row.name.starts_with("total."); });
  }
  keep_what_samples_name(selection.recording(), rows);
  return rows;
}

}  // namespace phaseprof
