#include "analysis/stacks/labelled_stacks.h"

#include <algorithm>
#include <numeric>

namespace phaseprof {

LabelledStacks sorted(LabelledStacks all) {
  std::vector<uint32_t> order(all.labels.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&all](uint32_t at) -> const auto& { return all.labels[at].text; });
  LabelledStacks result;
  std::vector<uint32_t> ranks(order.size());
  for (const uint32_t at : order) {
    ranks[at] = result.labels.size();
    result.labels.push_back(std::move(all.labels[at]));
  }
  for (LabelledStacks::Stack& stack : all.stacks) {
    for (uint32_t& id : stack.labels) {
      id = ranks[id];
    }
  }
  std::ranges::sort(all.stacks, {}, &LabelledStacks::Stack::labels);
  for (LabelledStacks::Stack& stack : all.stacks) {
    if (!result.stacks.empty() && result.stacks.back().labels == stack.labels) {
      result.stacks.back().count += stack.count;
      result.stacks.back().base_count += stack.base_count;
    } else {
      result.stacks.push_back(std::move(stack));
    }
  }
  return result;
}

LabelledStacks label_stacks(const Recording& recording,
                            std::span<const SelectedSamples* const> samples) {
  Labeller labeller(recording);
  LabelledStacks all;
  std::vector<uint32_t> path;
  for (const SelectedSamples* group : samples) {
    path.clear();
    labeller.add_context(*group, path);
    labeller.add_stack(group->stack, path);
    all.stacks.push_back({path, group->count});
  }
  all.labels = labeller.take_labels();
  return sorted(std::move(all));
}

LabelledStacks label_stacks(const Selection& selection) {
  std::vector<const SelectedSamples*> samples;
  samples.reserve(selection.samples().size());
  for (const SelectedSamples& group : selection.samples()) {
    samples.push_back(&group);
  }
  return label_stacks(selection.recording(), samples);
}

}  // namespace phaseprof
