#include "analysis/totals/usage_deltas.h"

#include <algorithm>

namespace phaseprof {
namespace {

constexpr size_t kCpu = 0;

UsageDeltas::Amounts amounts_of(const Measures& used) {
  return {used.cpu_ns.value_or(0), used.runqueue_ns.value_or(0), used.page_faults.value_or(0)};
}

}  // namespace

UsageDeltas::Amounts UsageDeltas::settle(Entry& entry) {
  Amounts due{};
  for (size_t at = 0; at < due.size(); ++at) {
    due[at] = std::max<int64_t>(entry.seen[at] - entry.of_children[at] - entry.charged[at], 0);
    entry.charged[at] += due[at];
  }
  return due;
}

// A phase's row has its self CPU time, which is subtracted directly from its exec's. The other
// amounts include those of its child phases, and so are subtracted from its parent's.
UsageDeltas::Amounts UsageDeltas::post_phase(Account& account, const PhaseRow& phase) {
  Amounts seen = amounts_of(phase.used);
  seen[kCpu] = phase.self_cpu_ns;
  Entry& entry = account.phases[phase.id];
  const Amounts before = std::exchange(entry.seen, seen);
  const Amounts due = settle(entry);
  Entry& parent = phase.parent_id ? account.phases[*phase.parent_id] : account.own;
  for (size_t at = kCpu + 1; at < seen.size(); ++at) {
    parent.of_children[at] += seen[at] - before[at];
  }
  account.own.of_children[kCpu] += due[kCpu];
  return due;
}

void UsageDeltas::post(const Batch& batch, const Charge& charge) {
  absl::flat_hash_map<ExecId, const ExecRow*> execs;
  std::vector<const PhaseRow*> phases;
  for (const Rows* rows : {&batch.rows, &batch.open}) {
    for (const ExecRow& exec : rows->execs) {
      execs[exec.id] = &exec;
    }
    for (const PhaseRow& phase : rows->phases) {
      phases.push_back(&phase);
    }
  }
  // Children begin after their parents, and must be posted before them.
  std::ranges::sort(phases, std::greater(), &PhaseRow::id);
  for (const PhaseRow* phase : phases) {
    if (const auto exec = execs.find(phase->exec_id); exec != execs.end()) {
      charge(*exec->second, phase, post_phase(accounts_[phase->exec_id], *phase));
    }
  }
  for (const auto& [id, exec] : execs) {
    Entry& entry = accounts_[id].own;
    entry.seen = amounts_of(exec->used);
    charge(*exec, nullptr, settle(entry));
  }
  for (const PhaseRow& phase : batch.rows.phases) {
    if (const auto account = accounts_.find(phase.exec_id); account != accounts_.end()) {
      account->second.phases.erase(phase.id);
    }
  }
  for (const ExecRow& exec : batch.rows.execs) {
    accounts_.erase(exec.id);
  }
}

}  // namespace phaseprof
