#include "phases/fibers.h"

#include <algorithm>

namespace phaseprof {
namespace {

constexpr uint64_t kWaitingLane = UINT64_MAX;
constexpr size_t kMaxWaitingSpans = 1024;
// Few libraries give a fiber a smaller stack than this.
constexpr uint64_t kFiberReachBytes = 16 << 10;
// A larger step from one frame to the next is a switch of stacks.
constexpr uint64_t kLargestFiberFrameBytes = 256 << 10;

template <typename Test>
void move_spans(Lane& from, Lane& to, const Test& is_moved) {
  const auto moved = std::ranges::stable_partition(
      from.spans, [&](const OpenPhase& span) { return span.fiber == 0 || !is_moved(span); });
  for (OpenPhase& span : moved) {
    // The span keeps the CPU time that it has used, and goes on by the other lane's clock.
    span.usage_at_start.cpu_ns += to.usage.cpu_ns - from.usage.cpu_ns;
    span.row.estimated = true;
    to.spans.push_back(std::move(span));
  }
  from.spans.erase(moved.begin(), moved.end());
}

template <typename Test>
void run_only(ProcessPhases& phases, Lane& lane, Nanos time, const Test& is_running) {
  if (phases.find_lane(kWaitingLane) == nullptr &&
      std::ranges::all_of(lane.spans, [](const OpenPhase& span) { return span.fiber == 0; })) {
    return;
  }
  Lane& waiting = phases.lane(kWaitingLane);
  move_spans(lane, waiting, [&](const OpenPhase& span) { return !is_running(span); });
  move_spans(waiting, lane, is_running);
  // A fiber may be destroyed while it waits, so those that have waited longest are given up.
  if (waiting.spans.size() > kMaxWaitingSpans) {
    std::ranges::rotate(waiting.spans, waiting.spans.end() - kMaxWaitingSpans);
    phases.close_spans(waiting, kMaxWaitingSpans, time, PhaseEnding::kDetached);
  }
  phases.drop_lane_if_empty(kWaitingLane);
}

}  // namespace

uint64_t fiber_near(ProcessPhases& phases, const Lane& lane, uint64_t position) {
  uint64_t fiber = 0;
  uint64_t nearest = kFiberReachBytes;
  const auto look_in = [&](const Lane& each) {
    for (const OpenPhase& span : each.spans) {
      const uint64_t distance = std::max(span.frame, position) - std::min(span.frame, position);
      if (span.fiber != 0 && distance < nearest) {
        nearest = distance;
        fiber = span.fiber;
      }
    }
  };
  look_in(lane);
  if (const Lane* waiting = phases.find_lane(kWaitingLane)) {
    look_in(*waiting);
  }
  return fiber;
}

void switch_to_fiber(ProcessPhases& phases, Lane& lane, uint64_t fiber, Nanos time) {
  run_only(phases, lane, time, [fiber](const OpenPhase& span) { return span.fiber == fiber; });
}

void switch_to_frames(ProcessPhases& phases, Lane& lane, std::span<const Frame> frames,
                      Nanos time) {
  run_only(phases, lane, time, [frames](const OpenPhase& span) {
    const auto holds_span = [&span](const Frame& callee, const Frame& caller) {
      const uint64_t size = caller.stack_pointer - callee.stack_pointer;
      return size < kLargestFiberFrameBytes && span.frame - callee.stack_pointer < size;
    };
    return std::ranges::adjacent_find(frames, holds_span) != frames.end();
  });
}

}  // namespace phaseprof
