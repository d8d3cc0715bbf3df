#pragma once

#include <absl/container/flat_hash_map.h>

#include "analysis/stacks/labelled_stacks.h"

namespace phaseprof {

// Sums labelled stacks over any number of pieces of a recording, in limited memory.
//
// When the limit is reached, the stacks with the fewest samples lose their functions. For example,
// `cc1;phase:parse;main;f;g 1` becomes `cc1;phase:parse;[rare stacks] 1`. The totals of tools and
// phases stay exact. Labels have a limit of their own, past which new ones become `[rare stacks]`.
class StackTally {
 public:
  static constexpr std::string_view kRareLabel = "[rare stacks]";

  explicit StackTally(size_t max_bytes = SIZE_MAX) : max_bytes_(max_bytes) {}

  // Adds `weight` times each count to the stack's count, or else to its base count.
  void add(LabelledStacks stacks, double weight = 1, bool is_base = false);
  // It can be called once.
  LabelledStacks finish();
  // How many samples have lost their functions.
  int64_t rare_samples() const { return rare_samples_; }

 private:
  struct Counts {
    int64_t count = 0;
    int64_t base_count = 0;
  };

  uint32_t id_of(Label label);
  void add_stack(std::vector<uint32_t> path, Counts counts);
  void shorten_stacks_up_to(int64_t count);

  size_t max_bytes_;
  size_t bytes_ = 0;
  size_t label_bytes_ = 0;
  int64_t rare_samples_ = 0;
  std::vector<Label> labels_;
  absl::flat_hash_map<std::string, uint32_t> ids_;
  absl::flat_hash_map<std::vector<uint32_t>, Counts> stacks_;
};

}  // namespace phaseprof
