#pragma once

#include "analysis/causes/step_joiner.h"
#include "analysis/stacks/stack_tally.h"

namespace phaseprof {

// Turns samples into stacks of the user's code, over any number of windows. For example:
//
//   main.o;phase:parse;/src/main.cpp;/usr/include/c++/12/regex
//   main.o;phase:deferred;template:std::sort;template:std::__introsort_loop
//   main.o;phase:generate function;function:main;pass:pre
//   main.o;[as]
//
// An instantiation is charged to its template, so its stack leaves the include chain out.
class CauseStacks {
 public:
  // The tally must outlive this.
  explicit CauseStacks(StackTally& tally) : tally_(tally) {}

  void add(const Selection& window);
  void finish();
  bool has_subjects() const { return has_subjects_; }

 private:
  void add_step(const StepRow* step, std::span<const SubjectSamples> samples);

  StackTally& tally_;
  StepJoiner joiner_{StepJoiner::Detail::kAllSamplesAndPhases};
  bool has_subjects_ = false;
};

}  // namespace phaseprof
