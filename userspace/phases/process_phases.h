#pragma once

#include <absl/container/node_hash_map.h>

#include <functional>
#include <optional>
#include <vector>

#include "model/events.h"
#include "model/rows.h"

namespace phaseprof {

// A phase that has begun.
struct OpenPhase {
  PhaseRow row;  // Has no id if an outer phase has the same name. It is then not written.
  Usage usage_at_start;
  GroupId group{};
  SiteId site{};
  bool is_scope = false;
  uint64_t frame = 0;
  uint64_t return_address = 0;
  uint64_t fiber = 0;  // Identifies its stack. It is 0 for the thread's own. See fibers.h.
};

// The nested spans of one thread or goroutine.
struct Lane {
  std::vector<OpenPhase> spans;
  Usage usage;  // The thread's latest reading. For a goroutine, the CPU of its samples.
  bool is_goroutine = false;
  // Scopes that were entered past the nesting limit, and are not in `spans`.
  size_t unseen_scopes = 0;
};

// The open phases of one program, and the accounting of their CPU time and memory.
//
// Each moment of CPU time counts as the self time of exactly one phase: the most recently begun of
// the phases that the thread is in. So self times add up to the total.
class ProcessPhases {
 public:
  using Finish = std::function<void(PhaseRow, const Usage& used, const Memory& memory)>;

  explicit ProcessPhases(Finish finish) : finish_(std::move(finish)) {}
  void redirect(Finish finish) { finish_ = std::move(finish); }

  // A lane's key is a thread id or a goroutine's address. The two cannot collide.
  Lane* find_lane(uint64_t key);
  Lane& lane(uint64_t key) { return lanes_[key]; }
  void drop_lane_if_empty(uint64_t key);
  const std::optional<OpenPhase>& sequence() const { return sequence_; }

  void observe(const Memory& memory);
  void advance(Lane& lane, const Usage& usage);

  // The open functions fill in the phase's parent, starting RSS and default category.
  void open_span(Lane& lane, OpenPhase span, const std::string& tool_category);
  // Opens a span that a sample shows to be already in progress. It is inserted outside the open
  // spans that have deeper frames.
  void open_estimated_span(Lane& lane, OpenPhase span, const std::string& tool_category);
  void open_sequence(OpenPhase phase, const Lane* lane, const std::string& tool_category);

  // Closes the span at `index` and all the spans inside it. On a return, an inner span with a
  // different frame is marked as unwound.
  void close_spans(Lane& lane, size_t index, Nanos time, PhaseEnding ending);
  // Returns whether there were any.
  bool close_all_spans(Nanos time, PhaseEnding ending, std::optional<GroupId> only = std::nullopt);
  void close_sequence(Nanos time, const Usage& process_usage, PhaseEnding ending);

  // Called when the probes of the groups in `is_lost` are removed. Their open function spans become
  // estimated, and samples will show where they end. Their scopes, goroutine spans and sequence
  // phase end now. `period` is the CPU time that one sample stands for.
  void lose_probes(Nanos time, Nanos period, const std::function<bool(GroupId)>& is_lost);
  void count_sample() { ++samples_in_sequence_; }

  // The innermost span that has a row.
  static std::optional<PhaseId> innermost(const Lane* lane);

 private:
  void begin(OpenPhase& phase, const OpenPhase* parent, const std::string& tool_category) const;
  void close(OpenPhase& phase, Nanos time, const Usage& usage, PhaseEnding ending);

  bool close_spans_if(Nanos time, PhaseEnding ending,
                      const std::function<bool(const Lane&, const OpenPhase&)>& is_chosen);

  Finish finish_;
  absl::node_hash_map<uint64_t, Lane> lanes_;
  std::optional<OpenPhase> sequence_;
  int64_t span_cpu_in_sequence_ = 0;
  int64_t samples_in_sequence_ = 0;
  Memory memory_;
};

}  // namespace phaseprof
