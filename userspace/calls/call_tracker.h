#pragma once

#include <absl/container/flat_hash_map.h>

#include "calls/call_options.h"
#include "phases/coverage.h"

namespace phaseprof {

// Makes a tree of call paths for each program, of the hits on its probed functions. Rows are added
// when the program ends.
class CallTracker {
 public:
  static constexpr size_t kMaxPaths = 1'000'000;  // In all. Further ones count as too deep.

  CallTracker(CallOptions options, Rows& rows) : options_(std::move(options)), rows_(rows) {}

  // What a probed call adds to the time of those around it.
  void set_cost(Nanos cost) { cost_ = cost; }

  // Every marker's hits matter, as any of them may tell that frames are gone.
  void on_marker(const Process& process, const Event& event, const Coverage::Hit& hit);
  void on_thread_end(const Process& process, const Event& event, const EndEvent& end);
  void end_exec(const Process& process, Nanos time);

  // The functions that have been throttled since the last time, and need no probes any more.
  std::vector<GroupId> take_throttled() { return std::exchange(throttled_, {}); }

 private:
  struct Reading {
    Nanos time{};
    Measure cpu_ns;
    int64_t peak_bytes = 0;
    int64_t calls = 0;
  };

  struct Call {
    size_t path = 0;
    GroupId function{};
    uint64_t frame = 0;
    Reading start;
  };

  struct Lane {
    std::vector<Call> calls;
    Reading latest;
  };

  struct Program {
    std::vector<CallRow> paths;
    std::vector<GroupId> functions;  // Of each path.
    absl::flat_hash_map<std::pair<CallId, GroupId>, size_t> children;
    absl::flat_hash_map<uint64_t, Lane> lanes;
    int64_t peak_bytes = 0;
  };

  struct Function {
    int64_t calls = 0;
    Nanos own_wall{};  // Less what the probes cost.
    std::optional<Nanos> throttled_at;
  };

  void enter(const Process& process, Program& program, Lane& lane, const Coverage::Hit& hit,
             uint64_t frame);
  void leave_down_to(Program& program, Lane& lane, size_t depth);

  CallOptions options_;
  Rows& rows_;
  Nanos cost_{};
  absl::flat_hash_map<ProcessKey, Program> programs_;
  absl::flat_hash_map<GroupId, Function> functions_;
  std::vector<GroupId> throttled_;
  CallId last_id_{};
};

}  // namespace phaseprof
