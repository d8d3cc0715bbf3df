#include "analysis/stacks/wait_stacks.h"

namespace phaseprof {

LabelledStacks label_waits(const Selection& selection) {
  const Recording& recording = selection.recording();
  Labeller labeller(recording);
  LabelledStacks all;
  for (const SelectedSamples& wait : selection.samples()) {
    std::vector<uint32_t> path;
    labeller.add_context(wait, path);
    labeller.add_wait_reason(recording.rows().off_cpu.at(wait.position).reason, path);
    labeller.add_stack(wait.stack, path);
    all.stacks.push_back({std::move(path), wait.count});
  }
  all.labels = labeller.take_labels();
  return sorted(std::move(all));
}

}  // namespace phaseprof
