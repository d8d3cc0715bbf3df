#include "analysis/totals/process_totals.h"

#include <map>

#include "base/exit_status.h"
#include "model/arithmetic.h"

namespace phaseprof {

std::vector<ProcessTotal> total_processes(const Selection& selection) {
  std::map<ProcessId, ProcessTotal> totals;
  for (const ExecRow* exec : selection.execs()) {
    const ProcessRow& process = selection.recording().process(exec->process_id);
    ProcessTotal& total =
        totals.try_emplace(process.id, ProcessTotal{process, *exec, exec->start, kNothingUsed})
            .first->second;
    // Until its first exec, a child only shares its parent's memory, so that is not counted.
    if (total.last_exec.inherited) {
      total.used.peak_rss_bytes = 0;
      total.used.alloc_bytes = total.used.alloc_bytes.value_or(0);
      total.used.allocs = total.used.allocs.value_or(0);
    }
    accumulate(total.used, exec->used);
    total.last_exec = *exec;
    if (process.wait_status) {
      total.exit_status = shell_status(*process.wait_status);
    }
  }
  std::vector<ProcessTotal> rows;
  rows.reserve(totals.size());
  for (const auto& [id, total] : totals) {
    rows.push_back(total);
  }
  return rows;
}

}  // namespace phaseprof
