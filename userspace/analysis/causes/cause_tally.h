#pragma once

#include "analysis/causes/cause_totals.h"
#include "analysis/causes/step_joiner.h"

namespace phaseprof {

// Sums causes over any number of windows, in limited memory. When the limit is reached, the rows
// with the fewest samples are dropped. The windows must have been read with Parts::subjects.
class CauseTally {
 public:
  explicit CauseTally(size_t max_bytes = SIZE_MAX) : max_bytes_(max_bytes) {}

  void add(const Selection& window);
  // It can be called once.
  CauseTotals finish();

 private:
  StepJoiner::Take take();
  void make_room();

  size_t max_bytes_;
  size_t bytes_at_most_ = 0;
  StepJoiner joiner_{StepJoiner::Detail::kOnlySubjects};
  CauseTotals causes_;
};

CauseTotals total_causes(const Selection& selection);

}  // namespace phaseprof
