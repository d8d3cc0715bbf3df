#pragma once

#include <absl/container/flat_hash_set.h>

#include <string>
#include <vector>

#include "analysis/recording.h"

namespace phaseprof {

// Globs. An empty list lets everything through.
struct Filter {
  std::vector<std::string> tools;
  std::vector<std::string> phases;
};

// A phase that a sample is in.
struct SamplePhase {
  const std::string* name = nullptr;
  const SampledPhaseRow* sampled = nullptr;  // Null for a phase that has instances.
};

struct SelectedSamples : SampleGroup {
  std::vector<SamplePhase> phases;  // Outermost first, and the sampled ones last.
};

// The part of a recording that passes a filter. Every view starts from one.
class Selection {
 public:
  // Throws if a glob matches nothing. The recording must outlive this.
  explicit Selection(const Recording& recording, const Filter& filter = {});

  const Recording& recording() const { return recording_; }
  const std::vector<const ExecRow*>& execs() const { return execs_; }
  // With a phase filter: those that match, and those inside them.
  const std::vector<const PhaseRow*>& phases() const { return phases_; }
  const std::vector<SelectedSamples>& samples() const { return samples_; }
  // Whether it holds its programs entire, time in no phase included.
  bool has_whole_execs() const { return has_whole_execs_; }
  bool has(ExecId exec) const { return exec_ids_.contains(exec); }
  bool has(PhaseId phase) const { return phase_ids_.contains(phase); }

 private:
  const Recording& recording_;
  bool has_whole_execs_;
  std::vector<const ExecRow*> execs_;
  std::vector<const PhaseRow*> phases_;
  std::vector<SelectedSamples> samples_;
  absl::flat_hash_set<ExecId> exec_ids_;
  absl::flat_hash_set<PhaseId> phase_ids_;
};

}  // namespace phaseprof
