#pragma once

#include <absl/container/flat_hash_map.h>

#include "calls/call_options.h"
#include "phases/coverage.h"

namespace phaseprof {

// Builds a call tree for each program from the uprobe hits on its functions' entries and exits. The
// tree's rows are added when the program ends.
class CallTracker {
 public:
  // The limit on call paths in all programs together. Past it, a call on a new path is left out and
  // its caller is marked as truncated.
  static constexpr size_t kMaxPaths = 1'000'000;

  CallTracker(CallOptions options, Rows& rows) : options_(std::move(options)), rows_(rows) {}

  // Sets the overhead that one probed call adds to the time of its callers.
  void set_cost(Nanos cost) { cost_ = cost; }

  // Takes the hits of every marker, not only of probed calls. Any hit may show that frames have
  // been left without a return, as after an exception.
  void on_marker(const Process& process, const Event& event, const Coverage::Hit& hit);
  void on_thread_end(const Process& process, const Event& event, const EndEvent& end);
  void end_exec(const Process& process, Nanos time);

  // Returns the functions throttled since the last call, so that their probes can be removed.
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

  // The calls in progress on one thread or goroutine, outermost first.
  struct CallStack {
    std::vector<Call> calls;
    Reading latest;
  };

  struct Program {
    std::vector<CallRow> paths;
    std::vector<GroupId> functions;  // The function of each entry in `paths`.
    absl::flat_hash_map<std::pair<CallId, GroupId>, size_t> children;
    absl::flat_hash_map<uint64_t, CallStack> stacks;
    int64_t peak_bytes = 0;
  };

  struct Function {
    int64_t calls = 0;
    Nanos own_wall{};  // Total wall time, minus the probes' overhead.
    std::optional<Nanos> throttled_at;
  };

  void enter(const Process& process, Program& program, CallStack& stack, const Coverage::Hit& hit,
             uint64_t frame);
  void leave_down_to(Program& program, CallStack& stack, size_t depth);

  CallOptions options_;
  Rows& rows_;
  Nanos cost_{};
  absl::flat_hash_map<ProcessKey, Program> programs_;
  absl::flat_hash_map<GroupId, Function> functions_;
  std::vector<GroupId> throttled_;
  CallId last_id_{};
};

}  // namespace phaseprof
