#pragma once

#include "analysis/stacks/labelled_stacks.h"

namespace phaseprof {

// The stacks of two sides together, in microseconds of CPU in an average recording.
class StackComparison {
 public:
  // `runs` is how many recordings that side has.
  void add(const Selection& selection, bool is_base, size_t runs);
  LabelledStacks finish() { return sorted(std::move(all_)); }

 private:
  LabelledStacks all_;
  absl::flat_hash_map<std::string, uint32_t> ids_;
};

}  // namespace phaseprof
