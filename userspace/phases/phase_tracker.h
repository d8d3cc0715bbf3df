#pragma once

#include <absl/container/node_hash_map.h>

#include "phases/coverage.h"
#include "phases/process_phases.h"

namespace phaseprof {

// Makes phase instances of marker hits. Rows are added as phases end.
class PhaseTracker {
 public:
  static constexpr size_t kMaxNesting = 1024;
  static constexpr size_t kMaxNamesPerMarker = 1000;

  PhaseTracker(std::vector<ToolRule> rules, Nanos period, Rows& rows)
      : rules_(std::move(rules)), period_(period), rows_(rows), coverage_(rows) {}

  // The process must stay where it is from the one call to the other.
  void begin_exec(Process& process, const Memory& memory);
  void end_exec(Process& process, Nanos time, const EndEvent& end);

  void on_marker(const Process& process, const Event& event, const MarkerEvent& marker);
  void on_thread_end(const Process& process, const Event& event, const EndEvent& end);
  void on_probes(const ProbeEvent& change, Nanos time);

  // Sets the phases of the sample's row.
  void on_sample(const Process& process, const Event& event, const SampleEvent& sample,
                 SampleRow& row);

  void on_progress(const Process& process, const Memory& memory);
  // Its open phases, as if they ended now.
  void snapshot(const Process& process, Nanos time, std::vector<PhaseRow>& into) const;

  Coverage& coverage() { return coverage_; }
  size_t size() const { return programs_.size(); }

 private:
  struct Program {
    ProcessPhases phases;
    SiteId last_mark{};
  };

  Program& program_of(const Process& process);
  PhaseRow measured(const Process& process, PhaseRow row, const Usage& used,
                    const Memory& memory) const;
  OpenPhase new_phase(const Process& process, const Event& event, const Coverage::Hit& hit);
  void enter(const Process& process, const Event& event, const Coverage::Hit& hit, Lane& lane);
  void mark(const Process& process, const Event& event, const Coverage::Hit& hit, const Lane& lane);

  std::vector<ToolRule> rules_;
  Nanos period_;
  Rows& rows_;
  Coverage coverage_;
  absl::node_hash_map<ProcessKey, Program> programs_;
  PhaseId last_id_{};
};

}  // namespace phaseprof
