#include "analysis/recording/process_joiner.h"

#include "analysis/recording/continued_rows.h"
#include "model/keys.h"

namespace phaseprof {
namespace {

// A row of the `missed` table can come some seconds after its process has ended.
constexpr Nanos kLatestMissedRow = std::chrono::seconds(30);

// Returns whether the row is new.
template <typename Id, typename Row>
bool add_part(std::map<Id, Row>& rows, const Row& part, Nanos offset) {
  const auto [entry, is_new] = rows.try_emplace(part.id, part);
  if (is_new) {
    entry->second.start += offset;
    entry->second.end += offset;
  } else {
    continue_row(entry->second, part, offset);
  }
  return is_new;
}

}  // namespace

void ProcessJoiner::add(const Recording& window, Nanos offset) {
  // Ids begin again in each run of the service.
  if (const std::string run = window.fact(fact::kRun); run != run_ || run.empty()) {
    finish();
    run_ = run;
  }
  hold(window, offset);
  release(offset + window.wall() - kLatestMissedRow);
  if (held_rows_ > kMaxHeldRows) {
    finish();
  }
}

void ProcessJoiner::hold(const Recording& window, Nanos offset) {
  for (const ExecRow& row : window.rows().execs) {
    const ProcessId process = process_of_.try_emplace(row.id, row.process_id).first->second;
    Held& held = held_[process];
    held.process = window.process(row.process_id);
    held.process.id = process;
    held.last_seen = std::max(held.last_seen, row.end + offset);
    held_rows_ += add_part(held.execs, row, offset) ? 1 : 0;
  }
  for (const PhaseRow& row : window.rows().phases) {
    held_rows_ += add_part(held_[process_of_.at(row.exec_id)].phases, row, offset) ? 1 : 0;
  }
  for (const MissedRow& row : window.rows().missed) {
    if (const auto found = process_of_.find(row.exec_id); found != process_of_.end()) {
      held_[found->second].missed.push_back(row);
    }
  }
}

void ProcessJoiner::release(std::optional<Nanos> ended_before) {
  Rows rows;
  for (auto at = held_.begin(); at != held_.end();) {
    const auto entry = at++;
    Held& held = entry->second;
    if (ended_before && (!held.process.wait_status || held.last_seen >= *ended_before)) {
      continue;
    }
    rows.processes.push_back(held.process);
    for (auto& [id, exec] : held.execs) {
      process_of_.erase(id);
      rows.execs.push_back(std::move(exec));
    }
    for (auto& [id, phase] : held.phases) {
      rows.phases.push_back(std::move(phase));
    }
    std::ranges::move(held.missed, std::back_inserter(rows.missed));
    held_.erase(entry);
  }
  held_rows_ -= rows.execs.size() + rows.phases.size();
  if (!rows.processes.empty()) {
    take_(Recording(std::move(rows), {}));
  }
}

}  // namespace phaseprof
