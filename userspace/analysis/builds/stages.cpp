#include "analysis/builds/stages.h"

#include <algorithm>

#include "model/keys.h"

namespace phaseprof {

void add_stages(const Selection& selection, StageTotals& totals) {
  std::array<Nanos, kStageNames.size()> covered_until{};
  covered_until.fill(Nanos::min());
  for (const StepRow* step : selection.steps()) {
    if (!step->stage) {
      continue;
    }
    StageTotal& total = totals.at(raw(*step->stage));
    Nanos& until = covered_until.at(raw(*step->stage));
    total.stage = *step->stage;
    ++total.steps;
    total.failed_steps += has_failed(*step, selection.recording()) ? 1 : 0;
    total.wall += std::max(step->end - std::max(step->start(), until), Nanos());
    total.cpu_ns += step->cpu_ns.value_or(0);
    total.processes += std::ssize(step->processes);
    until = std::max(until, step->end);
  }
}

bool has_failed(const StepRow& step, const Recording& recording) {
  return step.oom_killed ||
         (step.wait_status.value_or(0) != 0 &&
          (step.stage != Stage::kConfigure || recording.counter(counter::kExitStatus) != 0));
}

}  // namespace phaseprof
