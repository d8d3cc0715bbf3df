#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>

#include "analysis/recording/window_totals.h"

namespace phaseprof {

// The part of a window to merge.
struct MergeScope {
  std::vector<BuildId> builds;  // If there are none, it is the whole window.
  // Without them there are no samples either, and of the files only those that edges name.
  bool has_programs = true;

  bool has(std::optional<BuildId> build) const {
    return builds.empty() || (build && std::ranges::count(builds, *build) != 0);
  }
};

// Merges the service's windows into one recording. Each window holds its own share of what a
// process, an exec or a phase used, under an id that is the same in all windows of one run of the
// service.
class Merger {
 public:
  // Windows must come in the order of their time.
  void add(const Recording& window, MergeScope scope = {});
  size_t steps() const { return rows_.steps.size(); }
  // Roughly what it holds.
  size_t bytes();

  // One of these can be called, once.
  Recording finish();
  // Makes a recording of one build. `head` has the rows that describe it as a whole, which take the
  // place of the windows' own: its facts, its counters, and one row of `build_parts`.
  Recording finish_build(Rows head);

 private:
  // Maps the ids of the current run of the service to ids in the merged recording.
  struct Places {
    absl::flat_hash_map<ProcessId, ProcessId> processes;
    absl::flat_hash_map<ExecId, ExecId> execs;
    absl::flat_hash_map<PhaseId, PhaseId> phases;
    absl::flat_hash_map<StepId, StepId> steps;
    absl::flat_hash_map<DriverId, DriverId> drivers;
    absl::flat_hash_map<PathId, PathId> paths;
  };

  void add_programs(const Recording& window, Nanos offset);
  void add_phases(const Recording& window, Nanos offset);
  void add_steps(const Recording& window, Nanos offset);
  void add_graph(const Recording& window, Nanos offset);
  void add_drivers(const Recording& window, Nanos offset);
  // A build tool's steps may come in earlier windows than its own row.
  std::optional<DriverId> driver(std::optional<DriverId> id);
  // Gives the merged id of each of the window's subjects.
  IdMap<SubjectId, SubjectId> add_subjects(const Recording& window);
  void add_samples(const Recording& window, Nanos offset);
  Recording make_recording();
  NameId name(const std::string& text);
  FrameId frame(const Recording& window, FrameId id);

  MergeScope scope_;  // Of the window that is being added.
  Rows rows_;
  SampleGrouper samples_;
  std::vector<TimedSample> times_;
  WindowTotals totals_;
  std::string run_;
  Places places_;
  DriverId last_driver_{};
  absl::flat_hash_map<std::string, NameId> names_;
  absl::flat_hash_map<std::pair<std::string, std::string>, FileId> files_;
  absl::flat_hash_map<std::tuple<FileId, uint64_t, NameId>, FrameId> frames_;
  absl::flat_hash_map<std::pair<StackOutcome, std::vector<FrameId>>, StackId> stacks_;
  // By a hash of all but the id. Two subjects that collide are both kept.
  absl::flat_hash_map<size_t, SubjectId> subjects_;
};

}  // namespace phaseprof
