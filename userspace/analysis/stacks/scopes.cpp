#include "analysis/stacks/scopes.h"

#include <algorithm>

namespace phaseprof {

std::vector<Scope> scopes_of(const Selection& selection) {
  const Recording& recording = selection.recording();
  std::vector<Scope> scopes;
  for (const ScopeRow& row : recording.rows().scopes) {
    const PhaseRow& phase = recording.phase(row.phase_id);
    const ExecRow& exec = recording.exec(phase.exec_id);
    const int pid = recording.process(exec.process_id).pid;
    if (selection.has(phase.id)) {
      scopes.push_back({&phase, exec.tool, pid, phase.tid.value_or(pid)});
    }
  }
  std::ranges::sort(scopes, {}, [](const Scope& scope) { return scope.phase->id; });
  absl::flat_hash_map<PhaseId, Scope*> by_phase;
  for (Scope& scope : scopes) {
    by_phase[scope.phase->id] = &scope;
  }
  for (const SelectedSamples& group : selection.samples()) {
    PhaseId id = group.span;
    while (id != PhaseId{} && !(by_phase.contains(id) && recording.phase(id).tid)) {
      id = recording.phase(id).parent_id.value_or(PhaseId{});
    }
    if (const auto found = by_phase.find(id != PhaseId{} ? id : group.sequence);
        found != by_phase.end()) {
      found->second->samples += group.count;
      found->second->groups.push_back(&group);
    }
  }
  return scopes;
}

}  // namespace phaseprof
