// Gives each step the name that the build's users know it by.
//
// In order of preference, a step is named by:
//   1. what its tool calls the work: a crate, a Go package, a test, "configure";
//   2. the output file that its arguments state, followed through renames;
//   3. a file that it was seen to leave behind;
//   4. the start of its command line.
// None of these depends on timing, so a step has the same name in every run.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>

#include "steps/candidate.h"

namespace phaseprof {

// Shortens an absolute path to the form in which it is shown: relative to the build's directory,
// and without Bazel's sandbox. The build's directory itself gives an empty string.
std::string shown_path(const Build& build, const std::string& path);

// The absolute path of the step's main output, or an empty string if it has none.
std::string output_of(const Candidate& candidate, const ToolUse& use);

// With `keeps_commands` off, no argument that is not a path goes into the name.
std::string name_of(const Candidate& candidate, const ToolUse& use, const std::string& output,
                    bool keeps_commands);

// Tells apart the steps that would have the same name. The first keeps it. A later one gets what
// distinguishes it, as in "app (strip)", or failing that a number, as in "app #2".
class UniqueNames {
 public:
  static constexpr size_t kMaxNames = 500'000;

  std::string claim(const FinishedStep& step);

 private:
  struct FirstUse {
    size_t tool = 0;  // These three are hashes.
    size_t source = 0;
    size_t directory = 0;
    std::optional<Stage> stage;
    int uses = 1;
  };

  absl::flat_hash_map<std::string, FirstUse> names_;
};

}  // namespace phaseprof
