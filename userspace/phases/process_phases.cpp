#include "phases/process_phases.h"

#include <algorithm>

namespace phaseprof {
namespace {

template <typename SomeLane>
auto* innermost_with_row(SomeLane* lane) {
  decltype(lane->spans.data()) found = nullptr;
  for (size_t at = lane == nullptr ? 0 : lane->spans.size(); at > 0 && found == nullptr; --at) {
    found = lane->spans[at - 1].row.id != PhaseId{} ? &lane->spans[at - 1] : nullptr;
  }
  return found;
}

void raise_peak(OpenPhase& phase, int64_t bytes) {
  phase.row.used.peak_rss_bytes = std::max(phase.row.used.peak_rss_bytes.value_or(0), bytes);
}

}  // namespace

Lane* ProcessPhases::find_lane(uint64_t key) {
  const auto found = lanes_.find(key);
  return found == lanes_.end() ? nullptr : &found->second;
}

void ProcessPhases::drop_lane_if_empty(uint64_t key) {
  if (const auto found = lanes_.find(key); found != lanes_.end() && found->second.spans.empty()) {
    lanes_.erase(found);
  }
}

std::optional<PhaseId> ProcessPhases::innermost(const Lane* lane) {
  const OpenPhase* span = innermost_with_row(lane);
  return span != nullptr ? std::optional(span->row.id) : std::nullopt;
}

void ProcessPhases::observe(const Memory& memory) {
  const int64_t peak = std::max(memory.recent_peak_bytes, memory.rss_bytes);
  // The open phases' peaks already include the previous reading, so only a higher one matters.
  if (peak > memory_.rss_bytes) {
    for (auto& [key, each] : lanes_) {
      for (OpenPhase& span : each.spans) {
        raise_peak(span, peak);
      }
    }
    if (sequence_) {
      raise_peak(*sequence_, peak);
    }
  }
  memory_ = memory;
}

void ProcessPhases::advance(Lane& lane, const Usage& usage) {
  const int64_t cpu_ns = usage.cpu_ns - lane.usage.cpu_ns;
  OpenPhase* span = innermost_with_row(&lane);
  if (span != nullptr && (!sequence_ || span->row.start >= sequence_->row.start)) {
    span->row.self_cpu_ns += cpu_ns;
    span_cpu_in_sequence_ += cpu_ns;
  }
  lane.usage = usage;
}

void ProcessPhases::begin(OpenPhase& phase, const OpenPhase* parent,
                          const std::string& tool_category) const {
  phase.row.start_rss_bytes = memory_.rss_bytes;
  phase.row.used.peak_rss_bytes = memory_.rss_bytes;
  if (parent != nullptr) {
    phase.row.parent_id = parent->row.id;
  }
  if (phase.row.category.empty()) {
    phase.row.category = parent != nullptr ? parent->row.category : tool_category;
  }
}

void ProcessPhases::open_span(Lane& lane, OpenPhase span, const std::string& tool_category) {
  const OpenPhase* parent = innermost_with_row(&lane);
  begin(span, parent == nullptr && sequence_ ? &*sequence_ : parent, tool_category);
  span.usage_at_start = lane.usage;
  span.row.estimated = lane.is_goroutine;
  lane.spans.push_back(std::move(span));
}

void ProcessPhases::open_estimated_span(Lane& lane, OpenPhase span,
                                        const std::string& tool_category) {
  const auto first_inside = std::ranges::find_if(
      lane.spans, [&span](const OpenPhase& each) { return each.frame < span.frame; });
  const std::vector<OpenPhase> inside(first_inside, lane.spans.end());
  lane.spans.erase(first_inside, lane.spans.end());
  open_span(lane, std::move(span), tool_category);
  lane.spans.back().row.estimated = lane.spans.back().row.has_estimated_bounds = true;
  lane.spans.insert(lane.spans.end(), inside.begin(), inside.end());
}

void ProcessPhases::open_sequence(OpenPhase phase, const Lane* lane,
                                  const std::string& tool_category) {
  begin(phase, innermost_with_row(lane), tool_category);
  sequence_ = std::move(phase);
  span_cpu_in_sequence_ = 0;
  samples_in_sequence_ = 0;
}

void ProcessPhases::close(OpenPhase& phase, Nanos time, const Usage& usage, PhaseEnding ending) {
  if (phase.row.id == PhaseId{}) {
    return;
  }
  const Usage used = usage_between(phase.usage_at_start, usage);
  phase.row.end = time;
  // Samples show only that a call is over, and nearly all calls return.
  phase.row.ending = phase.row.has_estimated_bounds && ending == PhaseEnding::kUnwound
                         ? PhaseEnding::kReturned
                         : ending;
  phase.row.end_rss_bytes = memory_.rss_bytes;
  phase.row.self_cpu_ns = std::clamp<int64_t>(phase.row.self_cpu_ns, 0, used.cpu_ns);
  finish_(std::move(phase.row), used, memory_);
}

void ProcessPhases::close_spans(Lane& lane, size_t index, Nanos time, PhaseEnding ending) {
  const bool is_return = ending == PhaseEnding::kReturned || ending == PhaseEnding::kTailCall;
  for (; lane.spans.size() > index; lane.spans.pop_back()) {
    OpenPhase& span = lane.spans.back();
    const bool was_skipped = is_return && span.frame != lane.spans[index].frame;
    close(span, time, lane.usage, was_skipped ? PhaseEnding::kUnwound : ending);
  }
}

bool ProcessPhases::close_spans_if(
    Nanos time, PhaseEnding ending,
    const std::function<bool(const Lane&, const OpenPhase&)>& is_chosen) {
  size_t closed = 0;
  for (auto& entry : lanes_) {
    Lane& each = entry.second;
    for (OpenPhase& span : each.spans) {
      if (is_chosen(each, span)) {
        close(span, time, each.usage, ending);
      }
    }
    closed +=
        std::erase_if(each.spans, [&](const OpenPhase& span) { return is_chosen(each, span); });
  }
  absl::erase_if(lanes_, [](const auto& entry) { return entry.second.spans.empty(); });
  return closed > 0;
}

bool ProcessPhases::close_all_spans(Nanos time, PhaseEnding ending, std::optional<GroupId> only) {
  return close_spans_if(time, ending, [only](const Lane& /*lane*/, const OpenPhase& span) {
    return !only || span.group == *only;
  });
}

void ProcessPhases::lose_probes(Nanos time, Nanos period,
                                const std::function<bool(GroupId)>& is_lost) {
  close_spans_if(time, PhaseEnding::kDetached, [&](const Lane& each, const OpenPhase& span) {
    return is_lost(span.group) && (span.is_scope || each.is_goroutine);
  });
  for (auto& [key, each] : lanes_) {
    for (OpenPhase& span : each.spans) {
      if (is_lost(span.group)) {
        span.row.estimated = span.row.has_estimated_bounds = true;
      }
    }
  }
  if (sequence_ && is_lost(sequence_->group)) {
    sequence_->row.estimated = true;
    close_sequence(time, {sequence_->usage_at_start.cpu_ns + samples_in_sequence_ * period.count()},
                   PhaseEnding::kDetached);
  }
}

void ProcessPhases::close_sequence(Nanos time, const Usage& process_usage, PhaseEnding ending) {
  if (sequence_) {
    sequence_->row.self_cpu_ns =
        process_usage.cpu_ns - sequence_->usage_at_start.cpu_ns - span_cpu_in_sequence_;
    close(*sequence_, time, process_usage, ending);
    sequence_.reset();
  }
}

}  // namespace phaseprof
