#include "analysis/comparison/stack_comparison.h"

#include <cmath>

namespace phaseprof {

void StackComparison::add(const Selection& selection, bool is_base, size_t runs) {
  LabelledStacks own = label_stacks(selection);
  std::vector<uint32_t> ids;
  for (Label& label : own.labels) {
    const auto [entry, is_new] = ids_.try_emplace(label.text, all_.labels.size());
    if (is_new) {
      all_.labels.push_back(std::move(label));
    }
    ids.push_back(entry->second);
  }
  const double weight =
      1e6 * to_seconds(selection.recording().period()) / static_cast<double>(runs);
  for (LabelledStacks::Stack& stack : own.stacks) {
    for (uint32_t& label : stack.labels) {
      label = ids[label];
    }
    const int64_t time = std::llround(weight * static_cast<double>(stack.count));
    all_.stacks.push_back({std::move(stack.labels), is_base ? 0 : time, is_base ? time : 0});
  }
}

}  // namespace phaseprof
