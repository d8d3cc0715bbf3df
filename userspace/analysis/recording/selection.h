#pragma once

#include <absl/container/flat_hash_set.h>

#include <set>
#include <string>
#include <vector>

#include "analysis/recording/recording.h"

namespace phaseprof {

// Globs. An empty list lets everything through.
struct Filter {
  std::vector<std::string> tools;
  std::vector<std::string> phases;
  std::vector<std::string> steps;  // For a step's name, source or id.
  std::vector<std::string> stages;
  std::vector<std::string> owners;  // Each is LABEL=GLOB, and all must match.
  std::vector<BuildId> builds;      // Of one window.

  bool chooses_steps() const { return !steps.empty() || !stages.empty(); }
  bool is_empty() const {
    return tools.empty() && phases.empty() && owners.empty() && builds.empty() && !chooses_steps();
  }
  // Whether the step passes `steps` and `stages`.
  bool admits(const StepRow& step) const;
  // Whether an exec or a step passes `owners` and `builds`.
  bool admits(const Owner& owner, std::optional<BuildId> build) const;
};

// Throws, with the names to choose from, if a glob matches none.
void require_matches(std::string_view kind, const std::vector<std::string>& globs,
                     const std::set<std::string_view>& names);

// Finds the globs of a filter that match nothing in any of several recordings.
class FilterCheck {
 public:
  explicit FilterCheck(Filter filter) : unmatched_(std::move(filter)) {}

  void add(const Rows& rows);
  // Throws, with some names to choose from.
  void require_all_matched() const;

 private:
  using Names = std::set<std::string, std::less<>>;

  Filter unmatched_;
  Names tools_;
  Names phases_;
  Names steps_;
  Names stages_;
  Names owners_;
};

// Maps each process to the index of its step in `steps`.
absl::flat_hash_map<ProcessId, size_t> steps_by_process(std::span<const StepRow* const> steps);

// A phase that a sample is in.
struct SamplePhase {
  const std::string* name = nullptr;
  const SampledPhaseRow* sampled = nullptr;  // Null for a probed phase.
};

struct SelectedSamples : SampleGroup {
  std::vector<SamplePhase> phases;  // Outermost first, and the sampled ones last.
  uint32_t position = 0;            // Among the recording's groups.
};

// The part of a recording that passes a filter. Every view starts from one.
class Selection {
 public:
  // What to do about a glob that matches nothing.
  enum class Unmatched : uint8_t { kThrow, kAllow };

  // The recording must outlive this. An outline takes no filter.
  explicit Selection(const Recording& recording, const Filter& filter = {},
                     Unmatched unmatched = Unmatched::kThrow);

  const Recording& recording() const { return recording_; }
  const std::vector<const ExecRow*>& execs() const { return execs_; }
  // With a phase filter: those that match, and those inside them.
  const std::vector<const PhaseRow*>& phases() const { return phases_; }
  const std::vector<SelectedSamples>& samples() const { return samples_; }
  // Sorted by start time. A step is selected if any of its programs is.
  const std::vector<const StepRow*>& steps() const { return steps_; }
  const std::vector<const CallRow*>& calls() const { return calls_; }
  // Whether the selection has whole programs, including their time outside phases.
  bool has_whole_execs() const { return has_whole_execs_; }
  bool has(ExecId exec) const { return exec_ids_.contains(exec); }
  bool has(PhaseId phase) const { return phase_ids_.contains(phase); }

 private:
  void select_programs(const Filter& filter);
  void select_steps_and_calls(const Filter& filter);

  const Recording& recording_;
  bool has_whole_execs_;
  std::vector<const ExecRow*> execs_;
  std::vector<const PhaseRow*> phases_;
  std::vector<SelectedSamples> samples_;
  std::vector<const StepRow*> steps_;
  std::vector<const CallRow*> calls_;
  absl::flat_hash_set<ExecId> exec_ids_;
  absl::flat_hash_set<PhaseId> phase_ids_;
};

}  // namespace phaseprof
