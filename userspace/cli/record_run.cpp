#include "cli/record_run.h"

#include "base/cpu_time.h"
#include "base/text.h"
#include "model/keys.h"

namespace phaseprof {

RecordRun::RecordRun(const PipelineOptions& options, int descriptor, const std::string& name,
                     std::function<void(const std::string&)> warn)
    : warn_(std::move(warn)),
      writer_(descriptor, name),
      pipeline_(options, {[this](Batch batch) {
                            totals_ = std::move(batch.totals);
                            writer_.write(batch.rows);
                          },
                          warn_}) {
  pipeline_.start();
}

void RecordRun::finish(const RecordArguments& arguments, const Ending& ending,
                       const std::function<Rows()>& extra) {
  pipeline_.finish();
  Rows rows{.facts = {{fact::kTarget, ending.target}},
            .counters = {
                {counter::kWallNs, (ending.time - pipeline_.start_time()).count()},
                {counter::kOverheadCpuNs, (cpu_time_with_children() - ending.other_cpu).count()}}};
  rows.sampled_phases = pipeline_.sampled_phases();
  if (ending.exit_status) {
    rows.counters.push_back({counter::kExitStatus, *ending.exit_status});
  }
  if (arguments.memory_budget) {
    rows.counters.push_back({counter::kMemoryBudgetBytes, *arguments.memory_budget});
  }
  if (!arguments.scope.phase.empty()) {
    rows.facts.push_back({fact::kScope, printable(arguments.scope.phase)});
  }
  rows.facts.push_back({fact::kCallMetrics, join(arguments.metrics, ",")});
  writer_.write(rows);
  writer_.write({.counters = totals_});
  Rows last = extra();
  for (const WarningRow& warning : last.warnings) {
    warn_(warning.text);
  }
  writer_.write(last);
  writer_.finish();
}

}  // namespace phaseprof
