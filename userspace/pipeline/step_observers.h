#pragma once

#include <deque>
#include <map>
#include <optional>

#include "causes/source_paths.h"
#include "graph/graph_tracker.h"
#include "graph/sent_paths.h"
#include "waits/wait_tracker.h"

namespace phaseprof {

// What is watched beside samples and probes. Each costs the target a little.
struct WatchOptions {
  bool files = false;
  bool waits = false;
  bool wait_stacks = false;  // Needs `waits`.
};

// Feeds the trackers of files and waits, and lets them complete the rows of steps and build tools.
//
// File uses and waits are many and small, so they arrive in lists, ahead of their time. They are
// held here, and each is applied just before the first other event that is not earlier.
class StepObservers {
 public:
  // All the references must outlive this. Unless the target is one build, each build has a graph of
  // its own, which is dropped when the build ends.
  StepObservers(WatchOptions options, bool is_one_build, ProcessTable& processes,
                StepTracker& steps, RootTable& roots, Rows& rows);

  void add(FileUsesEvent event);
  void add(const WaitsEvent& event);
  void catch_up(Nanos time);

  void begin_process(const Process& process, Nanos time, const StartEvent& start, bool is_launcher);
  // Our own child has exec'd the command. It was only waiting for us until now.
  void end_launch(const Process& process);
  // Call this before the StepTracker hears of the end.
  void end_process(const Process& process, Nanos time, const EndEvent& end);
  // The part of a wait that was not for the process's children.
  Nanos own_part(const Process& process, Interval wait, Blocker blocker) const;

  // Call this after anything that may have added rows of steps or build tools.
  void complete_rows();
  // The rows have been taken away.
  void forget_rows() { completed_steps_ = completed_drivers_ = 0; }
  void tend(bool is_last);

  size_t size() const;

 private:
  // Null if files are not watched there.
  GraphTracker* graph_of(std::optional<BuildId> build);
  void apply(FileAccess& use);

  bool watches_files_;
  bool is_one_build_;
  ProcessTable& processes_;
  StepTracker& steps_;
  Rows& rows_;
  SourcePaths real_paths_;
  SentPaths sent_paths_;
  PathId last_path_{};
  std::map<BuildId, GraphTracker> graphs_;
  std::optional<WaitTracker> waits_;
  std::deque<std::vector<FileAccess>> early_uses_;  // None of the lists is empty.
  size_t next_use_ = 0;                             // In the first list.
  std::deque<Wait> early_waits_;
  size_t completed_steps_ = 0;
  size_t completed_drivers_ = 0;
};

}  // namespace phaseprof
