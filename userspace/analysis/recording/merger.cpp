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
  for (const ProcessRow& row : window.rows().processes) {
    const auto [merged, is_new] = place(row, places_.processes, rows_.processes);
    merged.parent_id = find_place(row.parent_id, places_.processes);
    merged.wait_status = row.wait_status;
    merged.oom_killed = row.oom_killed;
  }
  for (const ExecRow& row : window.rows().execs) {
    const auto [merged, is_new] = place(row, places_.execs, rows_.execs);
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
    StepRow& merged = rows_.steps.emplace_back(row);
    merged.id = steps[row.id] = static_cast<StepId>(rows_.steps.size());
    merged.end += offset;
    merged.inputs.clear();
    merged.driver_id = driver(row.driver_id);
    for (const ProcessId process : std::exchange(merged.processes, {})) {
      if (const auto found = find_place(std::optional(process), places_.processes)) {
        merged.processes.push_back(*found);
      }
    }
  }
  for (const CommandRow& row : window.rows().commands) {
    rows_.commands.push_back({steps[row.step_id], row.text});
  }
  Rows series{.memory = window.rows().memory, .busy = window.rows().busy};
  shift_times(series, offset);
  append_rows(rows_, std::move(series));
}

// Edges and files that refer to a window which was not read are left out.
void Merger::add_graph(const Recording& window, Nanos offset) {
  for (const PathRow& row : window.rows().paths) {
    place(row, places_.paths, rows_.paths);
  }
  for (const EdgeRow& row : window.rows().edges) {
    const auto step = find_place(std::optional(row.step_id), places_.steps);
    if (const auto needed = find_place(std::optional(row.needs_id), places_.steps);
        step && needed) {
      rows_.edges.push_back(
          {*step, *needed, row.ready + offset, find_place(row.path_id, places_.paths)});
    }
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
    row.parent_id = driver(row.parent_id);
    row.id = *driver(row.id);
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
  for (SubjectRow row : window.rows().subjects) {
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
    StackRow stack = window.stack(group.stack);
    for (FrameId& id : stack.frames) {
      FrameId& merged = frames[id];
      merged = merged == FrameId{} ? frame(window, id) : merged;
      id = merged;
    }
    const auto [entry, is_new] = stacks_.try_emplace({stack.outcome, std::move(stack.frames)},
                                                     static_cast<StackId>(stacks_.size() + 1));
    const int64_t count = rescale(group.count);
    positions.emplace_back();
    if (count > 0) {
      const auto phase = [this](PhaseId id) {
        return find_place(std::optional(id), places_.phases).value_or(PhaseId{});
      };
      positions.back() =
          samples_.add({places_.execs.at(group.exec), entry->second, phase(group.span),
                        phase(group.sequence), count, subjects.find(group.subject)});
    }
  }
  for (const auto& [time, group] : window.sample_times()) {
    if (positions[group]) {
      times_.push_back({time + offset, *positions[group]});
    }
  }
}

void Merger::add(const Recording& window) {
  if (const std::string run = window.fact(fact::kRun); run != run_ || run.empty()) {
    run_ = run;
    places_ = {};
  }
  const Nanos offset = totals_.add(window);
  add_programs(window, offset);
  add_phases(window, offset);
  add_steps(window, offset);
  add_graph(window, offset);
  add_drivers(window, offset);
  add_samples(window, offset);
}

Recording Merger::finish() {
  Rows totals = totals_.rows();
  rows_.unmeasured_tables = totals.unmeasured_tables;
  append_rows(rows_, std::move(totals));
  for (auto at = stacks_.begin(); at != stacks_.end();) {
    auto stack = stacks_.extract(at++);
    rows_.stacks.push_back({stack.mapped(), stack.key().first, std::move(stack.key().second)});
  }
  return {std::move(rows_), samples_.take(), std::move(times_)};
}

}  // namespace phaseprof
