#include "analysis/recording/merger.h"

#include <absl/hash/hash.h>

#include <algorithm>

#include "analysis/recording/continued_rows.h"
#include "model/keys.h"
#include "model/row_edits.h"

namespace phaseprof {
namespace {

// Returns the merged row that a window's row belongs to, and whether that row was newly added.
template <typename Row, typename Id>
std::pair<Row&, bool> place(const Row& row, absl::flat_hash_map<Id, Id>& places,
                            std::vector<Row>& merged) {
  const auto [entry, is_new] = places.try_emplace(row.id, static_cast<Id>(merged.size() + 1));
  if (is_new) {
    merged.push_back(row);
    merged.back().id = entry->second;
  }
  return {merged[raw(entry->second) - 1], is_new};
}

template <typename Id>
std::optional<Id> find_place(std::optional<Id> id, const absl::flat_hash_map<Id, Id>& places) {
  const auto found = id ? places.find(*id) : places.end();
  return found == places.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

void Merger::add_programs(const Recording& window, Nanos offset) {
  auto is_wanted = map_for<uint8_t>(window.rows().processes);
  for (const ExecRow& row : window.rows().execs) {
    is_wanted[row.process_id] |= scope_.has(row.build_id) ? 1 : 0;
  }
  for (const ProcessRow& row : window.rows().processes) {
    if (!scope_.builds.empty() && !is_wanted.contains(row.id)) {
      continue;
    }
    const auto [merged, is_new] = place(row, places_.processes, rows_.processes);
    merged.parent_id = find_place(row.parent_id, places_.processes);
    merged.wait_status = row.wait_status;
    merged.oom_killed = row.oom_killed;
  }
  for (const ExecRow& row : window.rows().execs) {
    if (!scope_.has(row.build_id)) {
      continue;
    }
    const auto [merged, is_new] = place(row, places_.execs, rows_.execs);
    merged.build_id.reset();
    if (is_new) {
      merged.process_id = places_.processes.at(row.process_id);
      merged.start += offset;
      merged.end += offset;
    } else {
      continue_row(merged, row, offset);
    }
  }
}

void Merger::add_phases(const Recording& window, Nanos offset) {
  for (const PhaseRow& row : window.rows().phases) {
    if (!scope_.has(window.exec(row.exec_id).build_id)) {
      continue;
    }
    const auto [merged, is_new] = place(row, places_.phases, rows_.phases);
    if (is_new) {
      merged.exec_id = places_.execs.at(row.exec_id);
      merged.parent_id = find_place(row.parent_id, places_.phases);
      merged.start += offset;
      merged.end += offset;
    } else {
      continue_row(merged, row, offset);
    }
  }
  for (const MissedRow& row : window.rows().missed) {
    if (const auto exec = find_place(std::optional(row.exec_id), places_.execs)) {
      rows_.missed.push_back({*exec, row.phase, row.reason});
    }
  }
}

// A step is stored only once, in the window in which it ended.
void Merger::add_steps(const Recording& window, Nanos offset) {
  absl::flat_hash_map<StepId, StepId>& steps = places_.steps;
  for (const StepRow& row : window.rows().steps) {
    if (!scope_.has(row.build_id)) {
      continue;
    }
    StepRow& merged = rows_.steps.emplace_back(row);
    merged.id = steps[row.id] = static_cast<StepId>(rows_.steps.size());
    shift_time(merged.end, merged.early_ns, offset);
    merged.build_id.reset();
    merged.driver_id = driver(row.driver_id);
    merged.inputs.clear();
    for (const StepId input : row.inputs) {
      if (const auto found = find_place(std::optional(input), steps)) {
        merged.inputs.push_back(*found);
      }
    }
    // Without the programs, the ids of a step's processes still say how many there were.
    if (!scope_.has_programs) {
      continue;
    }
    for (const ProcessId process : std::exchange(merged.processes, {})) {
      if (const auto found = find_place(std::optional(process), places_.processes)) {
        merged.processes.push_back(*found);
      }
    }
  }
  for (const CommandRow& row : window.rows().commands) {
    if (const auto step = find_place(std::optional(row.step_id), steps)) {
      rows_.commands.push_back({*step, row.text});
    }
  }
  Rows series;
  if (scope_.builds.empty()) {
    series = {.memory = window.rows().memory, .busy = window.rows().busy};
  }
  for (const BuildMemoryRow& row : window.rows().build_memory) {
    if (!scope_.builds.empty() && scope_.has(row.build_id)) {
      series.memory.push_back({row.time, row.rss_bytes});
    }
  }
  shift_times(series, offset);
  append_rows(rows_, std::move(series));
}

// Edges and files that refer to a window which was not read are left out.
void Merger::add_graph(const Recording& window, Nanos offset) {
  // A path's row is only in the window that first refers to it. An edge in a later window may name
  // any file that a step wrote.
  auto is_wanted = map_for<uint8_t>(window.rows().paths);
  const auto want = [&is_wanted](PathId path) { is_wanted[path] = 1; };
  for (const StepFilesRow& row : window.rows().step_files) {
    if (places_.steps.contains(row.step_id)) {
      std::ranges::for_each(row.writes, want);
      std::ranges::for_each(row.reads.begin(),
                            scope_.has_programs ? row.reads.end() : row.reads.begin(), want);
    }
  }
  for (const EdgeRow& row : window.rows().edges) {
    if (row.path_id && places_.steps.contains(row.step_id)) {
      want(*row.path_id);
    }
  }
  for (const PathRow& row : window.rows().paths) {
    if (is_wanted.contains(row.id)) {
      place(row, places_.paths, rows_.paths);
    }
  }
  for (const EdgeRow& row : window.rows().edges) {
    const auto step = find_place(std::optional(row.step_id), places_.steps);
    if (const auto needed = find_place(std::optional(row.needs_id), places_.steps);
        step && needed) {
      EdgeRow& merged = rows_.edges.emplace_back(
          EdgeRow{*step, *needed, row.ready, find_place(row.path_id, places_.paths), row.early_ns});
      shift_time(merged.ready, merged.early_ns, offset);
    }
  }
  if (!scope_.has_programs) {
    return;
  }
  const auto merged_paths = [this](const std::vector<PathId>& ids) {
    std::vector<PathId> merged;
    for (const PathId id : ids) {
      if (const auto found = find_place(std::optional(id), places_.paths)) {
        merged.push_back(*found);
      }
    }
    return merged;
  };
  for (const StepFilesRow& row : window.rows().step_files) {
    if (const auto step = find_place(std::optional(row.step_id), places_.steps)) {
      rows_.step_files.push_back({*step, merged_paths(row.reads), merged_paths(row.writes)});
    }
  }
}

std::optional<DriverId> Merger::driver(std::optional<DriverId> id) {
  if (!id) {
    return std::nullopt;
  }
  DriverId& merged = places_.drivers[*id];
  merged = merged == DriverId{} ? next_id(last_driver_) : merged;
  return merged;
}

void Merger::add_drivers(const Recording& window, Nanos offset) {
  for (DriverRow row : window.rows().drivers) {
    if (!scope_.has(std::exchange(row.build_id, std::nullopt))) {
      continue;
    }
    row.parent_id = driver(row.parent_id);
    row.id = *driver(row.id);
    if (row.follows) {
      for (DriverId& earlier : *row.follows) {
        earlier = *driver(earlier);
      }
    }
    row.process_id =
        find_place(std::optional(row.process_id), places_.processes).value_or(ProcessId{});
    row.end += offset;
    rows_.drivers.push_back(std::move(row));
  }
  std::ranges::copy(window.rows().daemons, std::back_inserter(rows_.daemons));
}

NameId Merger::name(const std::string& text) {
  const auto [entry, is_new] = names_.try_emplace(text, static_cast<NameId>(names_.size() + 1));
  if (is_new) {
    rows_.names.push_back({entry->second, text});
  }
  return entry->second;
}

FrameId Merger::frame(const Recording& window, FrameId id) {
  const FileRow& own_file = window.file(window.frame(id).file_id);
  const auto [file, is_new_file] = files_.try_emplace({own_file.path, own_file.build_id},
                                                      static_cast<FileId>(files_.size() + 1));
  if (is_new_file) {
    rows_.files.push_back({file->second, own_file.path, own_file.build_id});
  }
  const uint64_t address = window.frame(id).address;
  const NameId function = name(window.name(window.symbols(id).front().function));
  const auto [entry, is_new] = frames_.try_emplace({file->second, address, function},
                                                   static_cast<FrameId>(frames_.size() + 1));
  if (is_new) {
    rows_.frames.push_back({entry->second, file->second, address});
    for (SymbolRow symbol : window.symbols(id)) {
      symbol.frame_id = entry->second;
      symbol.function = name(window.name(symbol.function));
      symbol.source =
          symbol.source ? std::optional(name(window.name(*symbol.source))) : std::nullopt;
      symbol.variant =
          symbol.variant ? std::optional(name(window.name(*symbol.variant))) : std::nullopt;
      rows_.symbols.push_back(symbol);
    }
  }
  return entry->second;
}

IdMap<SubjectId, SubjectId> Merger::add_subjects(const Recording& window) {
  auto places = map_for<SubjectId>(window.rows().subjects);
  auto is_wanted = map_for<uint8_t>(window.rows().subjects);
  for (const SampleGroup& group : window.samples()) {
    SubjectId id = scope_.has(window.exec(group.exec).build_id) ? group.subject : SubjectId{};
    while (id != SubjectId{} && std::exchange(is_wanted[id], 1) == 0) {
      id = window.subject(id).parent_id.value_or(SubjectId{});
    }
  }
  for (const SubjectRow& own : window.rows().subjects) {
    if (!is_wanted.contains(own.id)) {
      continue;
    }
    SubjectRow row = own;
    SubjectId& place = places[row.id];
    row.parent_id = row.parent_id ? std::optional(places.find(*row.parent_id)) : std::nullopt;
    row.id = {};
    SubjectId& known = subjects_[absl::HashOf(row.fields())];
    row.id = known;
    if (known == SubjectId{} || rows_.subjects[raw(known) - 1].fields() != row.fields()) {
      row.id = known = static_cast<SubjectId>(rows_.subjects.size() + 1);
      rows_.subjects.push_back(std::move(row));
    }
    place = known;
  }
  return places;
}

void Merger::add_samples(const Recording& window, Nanos offset) {
  if (window.samples().empty()) {
    return;
  }

  // If the sampling frequency has changed, scale the counts to the first window's period.
  SampleRescaler rescale(window.period(), totals_.period());
  std::vector<std::optional<uint32_t>> positions;
  absl::flat_hash_map<FrameId, FrameId> frames;
  const IdMap<SubjectId, SubjectId> subjects = add_subjects(window);
  for (const SampleGroup& group : window.samples()) {
    positions.emplace_back();
    if (!scope_.has(window.exec(group.exec).build_id)) {
      continue;
    }
    StackRow stack = window.stack(group.stack);
    for (FrameId& id : stack.frames) {
      FrameId& merged = frames[id];
      merged = merged == FrameId{} ? frame(window, id) : merged;
      id = merged;
    }
    const auto [entry, is_new] = stacks_.try_emplace({stack.outcome, std::move(stack.frames)},
                                                     static_cast<StackId>(stacks_.size() + 1));
    const int64_t count = rescale(group.count);
    if (count > 0) {
      const auto phase = [this](PhaseId id) {
        return find_place(std::optional(id), places_.phases).value_or(PhaseId{});
      };
      positions.back() =
          samples_.add({places_.execs.at(group.exec), entry->second, phase(group.span),
                        phase(group.sequence), count, subjects.find(group.subject)});
    }
  }
  for (size_t at = 0; at < window.sample_times().size(); ++at) {
    if (const TimedSample& sample = window.sample_times()[at]; positions[sample.group]) {
      times_.push_back({sample.time + offset, *positions[sample.group]});
      if (at < window.rows().samples.size()) {
        rows_.samples.push_back(window.rows().samples[at]);
      }
    }
  }
}

void Merger::add(const Recording& window, MergeScope scope) {
  if (const std::string run = window.fact(fact::kRun); run != run_ || run.empty()) {
    run_ = run;
    places_ = {};
  }
  scope_ = std::move(scope);
  const Nanos offset = totals_.add(window);
  if (scope_.has_programs) {
    add_programs(window, offset);
    add_phases(window, offset);
    add_samples(window, offset);
  }
  add_steps(window, offset);
  add_graph(window, offset);
  add_drivers(window, offset);
}

size_t Merger::bytes() {
  // A stack of a compiler, with its place in the table.
  constexpr size_t kBytesPerStack = 300;
  return bytes_of(rows_) + stacks_.size() * kBytesPerStack + times_.size() * sizeof(TimedSample);
}

Recording Merger::make_recording() {
  for (auto at = stacks_.begin(); at != stacks_.end();) {
    auto stack = stacks_.extract(at++);
    rows_.stacks.push_back({stack.mapped(), stack.key().first, std::move(stack.key().second)});
  }
  return {std::move(rows_), samples_.take(), std::move(times_)};
}

Recording Merger::finish() {
  Rows totals = totals_.rows();
  rows_.unmeasured_tables = totals.unmeasured_tables;
  append_rows(rows_, std::move(totals));
  return make_recording();
}

Recording Merger::finish_build(Rows head) {
  const auto start_of = [](const Rows& rows) {
    const auto found = std::ranges::find(rows.counters, counter::kStartUnixNs, &CounterRow::name);
    return Nanos(found != rows.counters.end() ? found->value : 0);
  };
  const Rows totals = totals_.rows();
  const Nanos by = start_of(totals) - start_of(head);
  shift_times(rows_, by);
  for (TimedSample& sample : times_) {
    sample.time = std::max(sample.time + by, Nanos());
  }
  rows_.unmeasured_tables = {BusyRow::kTable};
  if (scope_.has_programs) {
    head.counters.push_back({counter::kPeriodNs, totals_.period().count()});
    head.sampled_phases = totals.sampled_phases;
  } else {
    rows_.unmeasured_tables.insert(rows_.unmeasured_tables.end(),
                                   {SubjectRow::kTable, StepFilesRow::kTable});
  }
  // A program that cleared its environment still worked for the build's owner.
  for (const BuildPartRow& build : head.build_parts) {
    for (ExecRow& exec : rows_.execs) {
      exec.owner.insert(build.owner.begin(), build.owner.end());
    }
    for (StepRow& step : rows_.steps) {
      step.owner.insert(build.owner.begin(), build.owner.end());
    }
  }
  append_rows(rows_, std::move(head));
  return make_recording();
}

}  // namespace phaseprof
