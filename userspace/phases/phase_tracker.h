#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include "phases/coverage.h"
#include "phases/process_phases.h"
#include "phases/stack_markers.h"

namespace phaseprof {

// Turns uprobe hits on marked functions into phases. A row is added when a phase ends.
//
// There are two kinds of phase. A span lasts from a function's entry to its exit, belongs to one
// thread or goroutine, and may nest. A sequence phase belongs to the whole process, and lasts from
// one mark to the next. For example:
//
//   time  hit            effect
//      0  mark "build"   opens the sequence phase "build"
//     10  enter parse()  opens the span "parse", inside "build"
//     30  exit parse()   closes it: "parse" lasted from 10 to 30
//     50  mark "link"    closes "build" (0 to 50), and opens "link"
//
// An exception or longjmp skips a function's exit probe. So each span remembers its stack frame,
// and it is closed as unwound when a later hit or sample shows that the frame is gone.
//
// A program that lacked its probes for some of its run gets estimated spans from its samples. A
// span opens at the first sample that has the marked function on its stack, and closes at the first
// that does not. With samples at 10, 20 and 30 ms, of which the first two are in parse(), the span
// lasts from 10 to 30 ms. Both ends are late by half a period on average, so the length is not
// biased.
class PhaseTracker {
 public:
  static constexpr size_t kMaxNesting = 1024;
  static constexpr size_t kMaxNamesPerMarker = 1000;

  // Called for each phase that ends.
  using Listener = std::function<void(const PhaseRow&, bool is_scope)>;

  // `scope` is the glob of `--scope`. A scope is a phase that matches it and is not nested in
  // another such phase.
  PhaseTracker(std::vector<ToolRule> rules, std::string scope, Nanos period, Rows& rows,
               Listener listener)
      : rules_(std::move(rules)),
        scope_(std::move(scope)),
        period_(period),
        rows_(rows),
        listener_(std::move(listener)),
        coverage_(rows) {}

  // `process` must stay at the same address from begin_exec() until end_exec().
  void begin_exec(Process& process, const Memory& memory);
  void end_exec(Process& process, Nanos time, const EndEvent& end);

  void on_marker(const Process& process, const Event& event, const MarkerEvent& marker);
  void on_thread_end(const Process& process, const Event& event, const EndEvent& end);
  // Returns the processes in which this change ended some phases.
  std::vector<ProcessKey> on_probes(const ProbeEvent& change, Nanos time);
  // The process no longer has the probes of that file.
  void on_detach(const Process& process, uint64_t inode, Nanos time);

  // Sets the phase ids in `row`. Returns the scope that the sample is in, if any. The pointer is
  // valid until the next call on this tracker.
  const PhaseRow* on_sample(const Process& process, const Event& event, const SampleEvent& sample,
                            SampleRow& row);

  // To be called after on_sample(), with the sample's user frames. It opens and closes estimated
  // spans, and corrects the row. Returns whether the stack has a call that probes may have missed.
  bool estimate(const Process& process, const Event& event, std::span<const Frame> frames,
                bool is_whole, SampleRow& row);

  // The category of that thread's innermost span. It is empty if the thread is in none.
  std::string_view span_category(const Process& process, int tid);

  void on_progress(const Process& process, const Memory& memory);
  // Appends the process's open phases to `into`, as if they ended now.
  void snapshot(const Process& process, Nanos time, std::vector<PhaseRow>& into) const;

  Coverage& coverage() { return coverage_; }
  size_t size() const { return programs_.size(); }

 private:
  struct Program {
    ProcessPhases phases;
    SiteId last_mark{};
    bool has_fibers = false;  // A marker has been hit on a stack that is not a thread's own.
  };

  const PhaseRow* scope_around(const ProcessPhases& phases, const Lane* lane) const;
  void note_scope(const ProcessPhases& phases, const Lane* lane, const PhaseRow& phase);
  Program& program_of(const Process& process);
  PhaseRow measured(const Process& process, PhaseRow row, const Usage& used,
                    const Memory& memory) const;
  OpenPhase new_phase(const Process& process, const Event& event, const Coverage::Hit& hit);
  void open_estimated(const Process& process, const Event& event, const MarkedCall& call,
                      Lane& lane);
  void enter(const Process& process, const Event& event, const Coverage::Hit& hit, Lane& lane,
             uint64_t fiber);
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
