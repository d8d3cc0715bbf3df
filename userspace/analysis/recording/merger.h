#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>

#include "analysis/recording/window_totals.h"

namespace phaseprof {

// Merges the service's windows into one recording. Each window holds its own share of what a
// process, an exec or a phase used, under an id that is the same in all windows of one run of the
// service.
class Merger {
 public:
  // Windows must come in the order of their time.
  void add(const Recording& window);
  // It can be called once.
  Recording finish();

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
  NameId name(const std::string& text);
  FrameId frame(const Recording& window, FrameId id);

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
