#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <optional>
#include <vector>

#include "model/events.h"
#include "model/rows.h"

namespace phaseprof {

// A phase that has begun.
struct OpenPhase {
  PhaseRow row;  // With no id if it repeats an outer phase, and so gets no row.
  Usage usage_at_start;
  GroupId group{};
  SiteId site{};
  bool is_scope = false;
  uint64_t frame = 0;
  uint64_t return_address = 0;
};

// The nested spans of one thread or goroutine.
struct Lane {
  std::vector<OpenPhase> spans;
  Usage usage;  // The thread's latest reading. For a goroutine, the CPU of its samples.
  bool is_goroutine = false;
  size_t unseen_scopes = 0;  // Entered past the limit of nesting.
};

// The open phases of one program, and the arithmetic of closing them.
//
// Every moment of CPU is the own time of exactly one phase: of those that the thread is in, the one
// that began last. That is why the parts add up.
class ProcessPhases {
 public:
  using Finish = std::function<void(PhaseRow, const Usage& used, const Memory& memory)>;

  explicit ProcessPhases(Finish finish) : finish_(std::move(finish)) {}
  void redirect(Finish finish) { finish_ = std::move(finish); }

  // A goroutine's key is its address, which no thread id can equal.
  Lane* find_lane(uint64_t key);
  Lane& lane(uint64_t key) { return lanes_[key]; }
  void drop_lane_if_empty(uint64_t key);
  const std::optional<OpenPhase>& sequence() const { return sequence_; }

  void observe(const Memory& memory);
  void advance(Lane& lane, const Usage& usage);

  // Both fill in what follows from where and when the phase begins.
  void open_span(Lane& lane, OpenPhase span, const std::string& tool_category);
  // For a span that is found to be in progress. It goes around those that have deeper frames.
  void open_estimated_span(Lane& lane, OpenPhase span, const std::string& tool_category);
  void open_sequence(OpenPhase phase, const Lane* lane, const std::string& tool_category);

  // Closes the span at `index`, and those inside it, whose frames are gone unless they share its.
  void close_spans(Lane& lane, size_t index, Nanos time, PhaseEnding ending);
  // Returns whether there were any.
  bool close_all_spans(Nanos time, PhaseEnding ending, std::optional<GroupId> only = std::nullopt);
  void close_sequence(Nanos time, const Usage& process_usage, PhaseEnding ending);

  // The probes of these groups have gone. Samples will show where their open spans end, as far as
  // that is possible, and the rest end now. `period` is the CPU time that a sample stands for.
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
  absl::flat_hash_map<uint64_t, Lane> lanes_;
  std::optional<OpenPhase> sequence_;
  int64_t span_cpu_in_sequence_ = 0;
  int64_t samples_in_sequence_ = 0;
  Memory memory_;
};

}  // namespace phaseprof
