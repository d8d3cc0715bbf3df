#include "analysis/recording/recording.h"

#include <algorithm>

#include "base/error.h"
#include "model/keys.h"
#include "model/row_edits.h"

namespace phaseprof {
namespace {

template <typename Row>
auto index_of(const std::vector<Row>& rows) {
  auto index = map_for<const Row*>(rows);
  for (const Row& row : rows) {
    index[row.id] = &row;
  }
  return index;
}

template <typename Row, typename Key>
void put_in_order(std::vector<Row>& rows, Key key) {
  if (!std::ranges::is_sorted(rows, {}, key)) {
    std::ranges::stable_sort(rows, {}, key);
  }
}

std::pair<FileId, uint64_t> place_of(const LineRow& row) {
  return {row.file_id, row.address};
}

void require(bool holds, const char* problem) {
  if (!holds) {
    throw Error(problem);
  }
}

}  // namespace

Recording::Recording(Rows rows, std::vector<SampleGroup> samples, std::vector<TimedSample> times,
                     bool is_outline)
    : rows_(std::move(rows)),
      samples_(std::move(samples)),
      times_(std::move(times)),
      is_outline_(is_outline),
      symbols_(map_for<std::span<const SymbolRow>>(rows_.frames)) {
  put_in_order(rows_.processes, &ProcessRow::id);
  put_in_order(rows_.execs, &ExecRow::id);
  put_in_order(rows_.phases, &PhaseRow::id);
  put_in_order(rows_.calls, &CallRow::id);
  put_in_order(rows_.subjects, &SubjectRow::id);
  put_in_order(rows_.memory, &MemoryRow::time);
  put_in_order(rows_.lines, place_of);
  put_in_order(rows_.symbols,
               [](const SymbolRow& row) { return std::pair(row.frame_id, row.depth); });
  processes_ = index_of(rows_.processes);
  execs_ = index_of(rows_.execs);
  phases_ = index_of(rows_.phases);
  stacks_ = index_of(rows_.stacks);
  frames_ = index_of(rows_.frames);
  files_ = index_of(rows_.files);
  names_ = index_of(rows_.names);
  subjects_ = index_of(rows_.subjects);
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
  check_subjects();
}

void Recording::check_subjects() const {
  // Far more than a compiler's chain is ever read to. Code that follows a chain may recurse.
  constexpr uint16_t kMaxDepth = 1024;
  auto depths = map_for<uint16_t>(rows_.subjects);
  for (const SubjectRow& row : rows_.subjects) {
    require(row.id != SubjectId{} && !depths.contains(row.id), "a subject has a bad id");
    require(!row.parent_id || depths.contains(*row.parent_id),
            "a subject's parent is missing, or comes after it");
    const uint16_t depth = row.parent_id ? depths.find(*row.parent_id) + 1 : 1;
    require(depth <= kMaxDepth, "a chain of subjects is too long");
    depths[row.id] = depth;
  }
  for (const SampleGroup& group : samples_) {
    require(group.subject == SubjectId{} ||
                (subjects_.contains(group.subject) && execs_.contains(group.exec)),
            "a sample's subject or program is missing");
  }
}

void Recording::check() const {
  require(samples_.empty() || period() > Nanos(), "it has no sampling period");
  for (const ExecRow& row : rows_.execs) {
    require(is_outline_ || processes_.contains(row.process_id), "a process is missing");
  }
  for (const PhaseRow& row : rows_.phases) {
    require(execs_.contains(row.exec_id), "a phase's program is missing");
    // A parent must have the lower id, which rules out cycles.
    require(!row.parent_id || *row.parent_id < row.id, "a phase begins before its parent");
  }
  for (const SymbolRow& row : rows_.symbols) {
    require(names_.contains(row.function) && (!row.source || names_.contains(*row.source)) &&
                (!row.variant || names_.contains(*row.variant)),
            "a name is missing");
  }
  for (const FrameRow& row : rows_.frames) {
    require(files_.contains(row.file_id) && !symbols_.find(row.id).empty(),
            "a frame's file or symbol is missing");
  }
  for (const ScopeRow& row : rows_.scopes) {
    require(phases_.contains(row.phase_id), "a scope's phase is missing");
  }
  for (const LineRow& row : rows_.lines) {
    require(!row.source || names_.contains(*row.source), "a name is missing");
  }
  for (const StackRow& row : rows_.stacks) {
    for (const FrameId id : row.frames) {
      require(frames_.contains(id), "a frame is missing");
    }
  }
  for (const SampleGroup& group : samples_) {
    require((is_outline_ || execs_.contains(group.exec)) && stacks_.contains(group.stack),
            "a sample's program or stack is missing");
    for (const PhaseId id : {group.span, group.sequence}) {
      require(id == PhaseId{} || phases_.contains(id), "a sample's phase is missing");
    }
  }
}

size_t Recording::bytes() {
  return bytes_of(rows_) + samples_.size() * sizeof(SampleGroup) +
         times_.size() * sizeof(TimedSample);
}

void Recording::resample(Nanos period) {
  if (samples_.empty() || period == this->period()) {
    return;
  }
  SampleRescaler rescale(this->period(), period);
  for (SampleGroup& group : samples_) {
    group.count = rescale(group.count);
  }
  std::erase_if(samples_, [](const SampleGroup& group) { return group.count == 0; });
  times_.clear();
  std::ranges::find(rows_.counters, counter::kPeriodNs, &CounterRow::name)->value = period.count();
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

Nanos Recording::wall() const {
  return std::clamp(Nanos(counter(counter::kWallNs).value_or(0)), Nanos(), Nanos::max() / 32);
}

int32_t Recording::usable_cpus() const {
  const int64_t cpus = counter(counter::kUsableCpus).value_or(counter(counter::kCpus).value_or(1));
  return static_cast<int32_t>(std::clamp<int64_t>(cpus, 1, UINT16_MAX));
}

std::span<const LineRow> Recording::lines(FileId file, uint64_t start, uint64_t size) const {
  const auto first = std::ranges::lower_bound(rows_.lines, std::pair(file, start), {}, place_of);
  return {first, std::ranges::lower_bound(first, rows_.lines.end(), std::pair(file, start + size),
                                          {}, place_of)};
}

uint32_t SampleGrouper::add(const SampleGroup& group) {
  const auto [entry, is_new] = positions_.try_emplace(
      {group.exec, group.stack, group.span, group.sequence, group.subject}, groups_.size());
  if (is_new) {
    groups_.push_back(group);
  } else {
    groups_[entry->second].count += group.count;
  }
  return entry->second;
}

uint32_t SampleGrouper::add(const SampleRow& row) {
  return add(SampleGroup{row.exec_id, row.stack_id, row.span_id.value_or(PhaseId{}),
                         row.sequence_id.value_or(PhaseId{}), 1,
                         row.subject_id.value_or(SubjectId{})});
}

}  // namespace phaseprof
