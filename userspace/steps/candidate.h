// A subtree of processes that may turn out to be a step.
//
// That is known only later. `sh -c 'cd lib && make'` starts out like any recipe, but when the inner
// make finishes a step of its own, the recipe proves to be only a container of steps. So candidates
// nest, and each one sums the usage of all the processes under it. A finished inner step waits
// until the outer candidate is known to be a step or a container.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/build_rows.h"
#include "steps/driver_run.h"
#include "steps/tool_use.h"
#include "steps/written_files.h"

namespace phaseprof {

struct OpenBuild;

// A step that has ended, and has no id yet.
struct FinishedStep {
  StepRow row;
  std::string command;
  std::string output;  // `output` and `inputs` are absolute paths.
  std::vector<std::string> inputs;
  std::string qualifier;  // As in ToolUse.
  bool is_toolchain = false;
  std::shared_ptr<Build> build;
  std::shared_ptr<DriverRun> driver;
  std::shared_ptr<OpenBuild> open_build;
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
  std::shared_ptr<OpenBuild> open_build;  // Set only in the service.
  std::shared_ptr<DriverRun> driver;      // Set if the origin is kAsked.
  DriverRun::Errand errand = DriverRun::Errand::kStep;

  StepRow row;
  std::string command;
  std::shared_ptr<const ToolUse> use;  // The program that the step is named after.
  std::string directory;               // That program's working directory.
  std::string other_output;            // An output guessed from a redirection or a `touch`.
  WrittenFiles written;
  bool has_chore = false;
  bool has_driver_inside = false;
  bool uses_cache = false;
  bool has_compiled = false;

  int64_t rss_bytes = 0;
  int live = 0;  // The number of its processes and inner candidates that are still running.
  bool is_container = false;
  bool is_closed = false;
  std::vector<FinishedStep> waiting;

  // Notes a program that started in this subtree, and names the step after it if its role ranks
  // highest.
  void consider(const std::shared_ptr<const ToolUse>& started,
                const std::string& program_directory);
  Nanos wall() const { return std::max(row.end - start, Nanos()); }
  bool is_step() const;
  bool is_failed_recipe() const;
  FinishedStep finish(bool keeps_commands);
};

using CandidatePtr = std::shared_ptr<Candidate>;

// Visits the candidates that may still become steps, from the innermost outwards.
template <typename Visit>
void for_each_undecided(const CandidatePtr& innermost, const Visit& visit) {
  for (const auto* at = &innermost; *at && !(*at)->is_closed; at = &(*at)->parent) {
    if (!(*at)->is_container) {
      visit(*at);
    }
  }
}

}  // namespace phaseprof
