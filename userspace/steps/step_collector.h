#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>

#include "model/rows.h"
#include "steps/build_tracker.h"
#include "steps/candidate.h"
#include "steps/step_register.h"

namespace phaseprof {

struct StepOptions {
  bool keeps_commands = true;
  // False for the service, which watches a whole host for months. It tells builds apart, and
  // outside them only the work of known toolchains counts as a step.
  bool is_one_build = true;
  // The CPUs that the target's cgroups allow, or 0. Some drivers choose their default -j by it.
  double cpu_quota = 0;
  BuildOptions builds;
};

// Decides what each candidate was once its processes have exited, and writes the rows of the steps.
//
// A finished step moves outwards through the candidates around it (deliver()). It either turns one
// into a container and moves on, or waits there to be absorbed if that candidate proves to be a
// step itself.
class StepCollector {
 public:
  static constexpr size_t kMaxWaitingSteps = 1000;

  StepCollector(StepOptions options, Rows& rows) : options_(std::move(options)), rows_(rows) {}

  // A candidate's first process has exited. Others may still be running.
  void note_root_exit(CandidatePtr candidate);
  // A process or an inner candidate no longer belongs to this candidate.
  void leave(CandidatePtr candidate);
  // A driver has ended. `outer` is the candidate that it ran in, if any.
  void end_driver(DriverRun& run, Candidate* outer);
  // Ends the steps whose first process exited a while ago, and that only a daemon keeps open.
  void tend(Nanos time);

  // The slots of the driver whose steps took the most time.
  Measure slots() const { return busiest_ ? busiest_->row().slots : std::nullopt; }
  size_t size() const { return lingering_.size() + failed_recipes_.size(); }

 private:
  struct FailedRecipe {
    FinishedStep step;
    int64_t commands_before = 0;  // How many commands its driver had started when it failed.
  };

  void close(Candidate& candidate);
  void deliver(FinishedStep step, Candidate* outer);
  void make_container(Candidate& candidate);
  void emit(FinishedStep step);

  StepOptions options_;
  Rows& rows_;
  StepRegister register_;
  std::deque<CandidatePtr> lingering_;
  absl::flat_hash_map<DriverId, std::deque<FailedRecipe>> failed_recipes_;
  std::shared_ptr<DriverRun> busiest_;
  StepId last_step_{};
};

}  // namespace phaseprof
