#include "analysis/recording.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "model/keys.h"
#include "store/reader.h"

namespace phaseprof {
namespace {

template <typename Row>
auto index_of(const std::vector<Row>& rows) {
  absl::flat_hash_map<decltype(Row::id), const Row*> index(rows.size());
  for (const Row& row : rows) {
    index[row.id] = &row;
  }
  return index;
}

void require(bool holds, const char* problem) {
  if (!holds) {
    throw Error(problem);
  }
}

}  // namespace

Recording::Recording(Rows rows, std::vector<SampleGroup> samples)
    : rows_(std::move(rows)), samples_(std::move(samples)) {
  std::ranges::sort(rows_.processes, {}, &ProcessRow::id);
  std::ranges::sort(rows_.execs, {}, &ExecRow::id);
  std::ranges::sort(rows_.phases, {}, &PhaseRow::id);
  std::ranges::sort(rows_.symbols, {},
                    [](const SymbolRow& row) { return std::pair(row.frame_id, row.depth); });
  processes_ = index_of(rows_.processes);
  execs_ = index_of(rows_.execs);
  phases_ = index_of(rows_.phases);
  stacks_ = index_of(rows_.stacks);
  frames_ = index_of(rows_.frames);
  files_ = index_of(rows_.files);
  names_ = index_of(rows_.names);
  for (const SymbolRow& row : rows_.symbols) {
    std::span<const SymbolRow>& known = symbols_[row.frame_id];
    known = {known.empty() ? &row : known.data(), known.size() + 1};
  }
  // In one of the service's windows, a parent may lie in an earlier one.
  for (PhaseRow& row : rows_.phases) {
    row.parent_id =
        row.parent_id && phases_.contains(*row.parent_id) ? row.parent_id : std::nullopt;
  }
  check();
}

void Recording::check() const {
  require(counter(counter::kPeriodNs) > 0, "it has no sampling period");
  for (const ExecRow& row : rows_.execs) {
    require(processes_.contains(row.process_id), "a process is missing");
  }
  for (const PhaseRow& row : rows_.phases) {
    require(execs_.contains(row.exec_id), "a phase's program is missing");
    // A parent begins first, so following parents always comes to an end.
    require(!row.parent_id || *row.parent_id < row.id, "a phase begins before its parent");
  }
  for (const SymbolRow& row : rows_.symbols) {
    require(names_.contains(row.function) && (!row.source || names_.contains(*row.source)),
            "a name is missing");
  }
  for (const FrameRow& row : rows_.frames) {
    require(files_.contains(row.file_id) && symbols_.contains(row.id),
            "a frame's file or symbol is missing");
  }
  for (const StackRow& row : rows_.stacks) {
    for (const FrameId id : row.frames) {
      require(frames_.contains(id), "a frame is missing");
    }
  }
  for (const SampleGroup& group : samples_) {
    require(execs_.contains(group.exec) && stacks_.contains(group.stack),
            "a sample's program or stack is missing");
    for (const PhaseId id : {group.span, group.sequence}) {
      require(id == PhaseId{} || phases_.contains(id), "a sample's phase is missing");
    }
  }
}

Measure Recording::counter(std::string_view name) const {
  const auto found = std::ranges::find(rows_.counters, name, &CounterRow::name);
  return found == rows_.counters.end() ? Measure() : found->value;
}

std::string Recording::fact(std::string_view key) const {
  const auto found = std::ranges::find(rows_.facts, key, &FactRow::key);
  return found == rows_.facts.end() ? "" : found->value;
}

Nanos Recording::period() const {
  return Nanos(counter(counter::kPeriodNs).value_or(0));
}

void SampleGrouper::add(const SampleGroup& group) {
  const auto [entry, is_new] =
      positions_.try_emplace({group.exec, group.stack, group.span, group.sequence}, groups_.size());
  if (is_new) {
    groups_.push_back(group);
  } else {
    groups_[entry->second].count += group.count;
  }
}

void SampleGrouper::add(const SampleRow& row) {
  add(SampleGroup{row.exec_id, row.stack_id, row.span_id.value_or(PhaseId{}),
                  row.sequence_id.value_or(PhaseId{}), 1});
}

Recording load_recording(int descriptor, const std::string& name) {
  RecordingReader reader(descriptor, name);
  Rows rows = reader.read_tables();
  SampleGrouper grouper;
  reader.for_each_sample([&grouper](const SampleRow& row) { grouper.add(row); });
  try {
    return {std::move(rows), grouper.take()};
  } catch (const Error& problem) {
    throw reader.damage(problem.what());
  }
}

Recording load_recording(const std::string& path) {
  const Fd file = open_file(path, O_RDONLY | O_NONBLOCK);
  if (!file || S_ISDIR(status_of(file).st_mode)) {
    throw system_error("cannot read '" + printable(path) + "'", file ? EISDIR : errno);
  }
  return load_recording(file.get(), path);
}

}  // namespace phaseprof
