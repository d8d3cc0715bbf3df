#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include "phases/coverage.h"
#include "phases/process_phases.h"
#include "phases/stack_markers.h"

namespace phaseprof {

// Makes phase instances of marker hits. Rows are added as phases end.
//
// A program that has not had its probes all along gets estimated spans from its samples. A span
// opens at the first sample that has the marked function on its stack, and closes at the first that
// does not. With samples at 10, 20 and 30 ms, of which the first two are in parse(), the span lasts
// from 10 to 30 ms. Both ends are late by half a period on average, so the length is not biased.
class PhaseTracker {
 public:
  static constexpr size_t kMaxNesting = 1024;
  static constexpr size_t kMaxNamesPerMarker = 1000;

  // Told of each phase that ends, and whether it is a scope.
  using Listener = std::function<void(const PhaseRow&, bool is_scope)>;

  // A scope is a phase that matches the glob `scope`, and lies in no other that does.
  PhaseTracker(std::vector<ToolRule> rules, std::string scope, Nanos period, Rows& rows,
               Listener listener)
      : rules_(std::move(rules)),
        scope_(std::move(scope)),
        period_(period),
        rows_(rows),
        listener_(std::move(listener)),
        coverage_(rows) {}

  // The process must stay where it is from the one call to the other.
  void begin_exec(Process& process, const Memory& memory);
  void end_exec(Process& process, Nanos time, const EndEvent& end);

  void on_marker(const Process& process, const Event& event, const MarkerEvent& marker);
  void on_thread_end(const Process& process, const Event& event, const EndEvent& end);
  // Returns the processes whose phases have ended because of it.
  std::vector<ProcessKey> on_probes(const ProbeEvent& change, Nanos time);
  // The process no longer has the probes of that file.
  void on_detach(const Process& process, uint64_t inode, Nanos time);

  // Sets the phases of the sample's row. Returns the scope that it is in, if any, which stays valid
  // until the next call of any function here.
  const PhaseRow* on_sample(const Process& process, const Event& event, const SampleEvent& sample,
                            SampleRow& row);

  // To be called after on_sample(), with the sample's user frames. It opens and closes estimated
  // spans, and corrects the row. Returns whether the stack has a call that probes may have missed.
  bool estimate(const Process& process, const Event& event, std::span<const Frame> frames,
                bool is_whole, SampleRow& row);

  // The category of that thread's innermost span. It is empty if the thread is in none.
  std::string_view span_category(const Process& process, int tid);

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

  const PhaseRow* scope_around(const ProcessPhases& phases, const Lane* lane) const;
  void note_scope(const ProcessPhases& phases, const Lane* lane, const PhaseRow& phase);
  Program& program_of(const Process& process);
  PhaseRow measured(const Process& process, PhaseRow row, const Usage& used,
                    const Memory& memory) const;
  OpenPhase new_phase(const Process& process, const Event& event, const Coverage::Hit& hit);
  void open_estimated(const Process& process, const Event& event, const MarkedCall& call,
                      Lane& lane);
  void enter(const Process& process, const Event& event, const Coverage::Hit& hit, Lane& lane);
  void mark(const Process& process, const Event& event, const Coverage::Hit& hit, const Lane& lane);

  std::vector<ToolRule> rules_;
  std::string scope_;
  absl::flat_hash_set<PhaseId> open_scopes_;
  Nanos period_;
  Rows& rows_;
  Listener listener_;
  Coverage coverage_;
  absl::node_hash_map<ProcessKey, Program> programs_;
  PhaseId last_id_{};
};

}  // namespace phaseprof
