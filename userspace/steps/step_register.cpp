#include "steps/step_register.h"

namespace phaseprof {

void StepRegister::add(FinishedStep& step) {
  constexpr size_t kMaxRememberedOutputs = 500'000;
  StepRow& row = step.row;
  for (const std::string& input : step.inputs) {
    if (const auto maker = makers_.find(input); maker != makers_.end()) {
      row.inputs.push_back(maker->second.id);
      if (row.name == "a.out" && !maker->second.package.empty()) {
        row.name = "link " + maker->second.package;
      }
    }
  }
  row.name = names_.claim(step);
  if (!step.output.empty() && makers_.size() < kMaxRememberedOutputs) {
    makers_[step.output] = {row.id, row.tool == "go-compile" ? row.name : ""};
  }
}

}  // namespace phaseprof
