#pragma once

#include <string>
#include <vector>

#include "model/rows.h"

namespace phaseprof::test {

// Builds a recording of compilers whose samples have subjects. A sample stands for 10 ms.
class CauseExample {
 public:
  CauseExample();

  // `line` is that of the #include, in the file before it in the chain.
  static SubjectRow file(const std::string& path, std::optional<int> line = std::nullopt);
  static SubjectRow instance(const std::string& name, std::string_view category,
                             const std::string& header);
  static SubjectRow function(const std::string& name, const std::string& source);
  static SubjectRow pass(const std::string& name, const std::string& category = "optimize");
  static SubjectRow none(const std::string& reason);

  // Begins a step with one process. The step's CPU is that of the samples that are added to it.
  void add_step(const std::string& name, const std::string& source);
  // Begins another process of that step.
  void add_process(const std::string& tool);
  // The chain is root first. If it is empty, the samples have no subject.
  void add_samples(int count, std::vector<SubjectRow> chain);

  Rows rows;
};

}  // namespace phaseprof::test
