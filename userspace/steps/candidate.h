// A subtree of processes that may turn out to be a step.
//
// Whether it is one is known only later. `sh -c 'cd lib && make'` starts out like any recipe, and
// proves to be a mere container when the inner make finishes a step of its own. So candidates nest,
// each adds up all that is under it, and finished inner ones wait until the outer one is decided.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/build_rows.h"
#include "steps/tool_use.h"

namespace phaseprof {

// What all the steps under one outermost build tool share.
struct Build {
  std::string directory;  // Names are relative to it. It is set by the first command to run there.
  bool has_driver = false;
  int slots = 0;
  int64_t steps = 0;
};

// A step that has ended, and has no id yet.
struct FinishedStep {
  StepRow row;
  std::string command;
  std::string output;  // These paths are absolute.
  std::vector<std::string> inputs;
  bool is_toolchain = false;
  std::shared_ptr<Build> build;
};

struct Candidate {
  enum class Origin : uint8_t {
    kAsked,  // A build tool forked it.
    kToolchain,
    kOtherProgram,
  };

  Origin origin = Origin::kAsked;
  std::shared_ptr<Candidate> parent;
  int depth = 0;
  ProcessKey root{};
  Nanos start{};
  std::shared_ptr<Build> build;
  std::string driver_output;    // What `go build -o` names.
  bool is_always_step = false;  // Its driver runs nothing but steps.

  StepRow row;
  std::string command;
  std::optional<ToolUse> use;  // Of the program that names it.
  std::string directory;       // Of that program.
  std::string other_output;    // As a redirection or a touch suggests.
  bool has_chore = false;
  bool uses_cache = false;
  bool has_compiled = false;

  int64_t rss_bytes = 0;
  int live = 0;  // Its own processes and its inner candidates.
  bool is_container = false;
  bool is_closed = false;
  std::vector<FinishedStep> waiting;

  // A program has started in it or under it.
  void consider(const ToolUse& program, const std::string& program_directory);
  bool is_step() const;
  FinishedStep finish(bool keeps_commands);
};

}  // namespace phaseprof
