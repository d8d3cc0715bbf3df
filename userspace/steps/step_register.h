#pragma once

#include <absl/container/flat_hash_map.h>

#include "steps/step_names.h"

namespace phaseprof {

// What is remembered of one build's finished steps: their names, and their outputs.
class StepRegister {
 public:
  // Gives the step a name that no earlier one has, and fills in its inputs. It must have its id.
  void add(FinishedStep& step);

 private:
  struct Maker {
    StepId id{};
    std::string package;  // Only for a Go package, whose name the link then borrows.
  };

  absl::flat_hash_map<std::string, Maker> makers_;  // The step that made each output path.
  UniqueNames names_;
};

}  // namespace phaseprof
