#include "service/window.h"

#include <utility>

#include "model/arithmetic.h"
#include "model/keys.h"
#include "model/row_edits.h"

namespace phaseprof {
namespace {

template <typename Id, typename Row>
void keep_latest(std::map<Id, Row>& latest, const std::vector<Row>& open,
                 const std::vector<Row>& ended) {
  for (const Row& row : open) {
    latest[row.id] = row;
  }
  for (const Row& row : ended) {
    latest.erase(row.id);
  }
}

template <typename Id, typename Row>
std::vector<Row> rows_of(const std::map<Id, Row>& latest) {
  std::vector<Row> rows;
  rows.reserve(latest.size());
  for (const auto& [id, row] : latest) {
    rows.push_back(row);
  }
  return rows;
}

template <typename Id, typename Row>
void subtract_earlier(std::vector<Row>& rows, const std::map<Id, Row>& earlier) {
  for (Row& row : rows) {
    const auto found = earlier.find(row.id);
    if (found == earlier.end()) {
      continue;
    }
    for (const auto part : kSummedMeasures) {
      row.used.*part = remainder_of(row.used.*part, found->second.used.*part);
    }
    if constexpr (std::is_same_v<Row, PhaseRow>) {
      row.self_cpu_ns = std::max<int64_t>(row.self_cpu_ns - found->second.self_cpu_ns, 0);
    }
  }
}

}  // namespace

void Window::add(Batch batch) {
  keep_latest(open_processes_, batch.open.processes, batch.rows.processes);
  keep_latest(open_execs_, batch.open.execs, batch.rows.execs);
  keep_latest(open_phases_, batch.open.phases, batch.rows.phases);
  keep_latest(open_builds_, batch.open.build_parts, batch.rows.build_parts);
  for (const auto& [name, value] : batch.totals) {
    totals_[name] = value;
  }
  if (constants_.facts.empty()) {
    constants_.facts = {{fact::kTarget, target_},
                        {fact::kRun, std::to_string(total(counter::kStartUnixNs))}};
  }
  append_rows(constants_, {.facts = std::exchange(batch.rows.facts, {})});
  frames_.take(batch.rows);
  forgets_frames_ = batch.forgets_frames;
  append_rows(rows_, std::move(batch.rows));
  until_ = std::max(until_, batch.until);
}

Nanos Window::start() const {
  return Nanos(total(counter::kStartUnixNs)) + since_;
}

Rows Window::complete(Rows rows) const {
  append_rows(rows, {.processes = rows_of(open_processes_),
                     .execs = rows_of(open_execs_),
                     .phases = rows_of(open_phases_),
                     .build_parts = rows_of(open_builds_)});
  rows.facts = constants_.facts;
  // These rules apply only to samples, and would be a large part of an idle window.
  if (!rows.samples.empty()) {
    rows.sampled_phases = constants_.sampled_phases;
  }
  frames_.complete(rows);
  subtract_earlier(rows.execs, earlier_execs_);
  subtract_earlier(rows.phases, earlier_phases_);
  shift_times(rows, -since_);
  rows.counters = {{counter::kStartUnixNs, start().count()},
                   {counter::kWallNs, (until_ - since_).count()}};
  for (const auto& [name, value] : totals_) {
    const bool is_constant = counter::is_level(name);
    const auto earlier = earlier_totals_.find(name);
    if (name != counter::kStartUnixNs) {
      rows.counters.push_back({name, is_constant || earlier == earlier_totals_.end()
                                         ? value
                                         : value - earlier->second});
    }
  }
  return rows;
}

Rows Window::contents() const {
  return complete(rows_);
}

Rows Window::close() {
  const Rows ended{.execs = rows_.execs, .phases = rows_.phases};
  Rows rows = complete(std::exchange(rows_, {}));
  keep_latest(earlier_execs_, rows_of(open_execs_), ended.execs);
  keep_latest(earlier_phases_, rows_of(open_phases_), ended.phases);
  if (forgets_frames_) {
    frames_ = {};
  }
  open_processes_.clear();
  open_execs_.clear();
  open_phases_.clear();
  open_builds_.clear();
  earlier_totals_ = std::exchange(totals_, {});
  since_ = until_;
  return rows;
}

}  // namespace phaseprof
