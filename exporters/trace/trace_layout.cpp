#include "exporters/trace/trace_layout.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "analysis/builds/schedule.h"

namespace phaseprof {
namespace {

int64_t microseconds(Nanos time) {
  return std::max<int64_t>(time.count() / 1000, 0);
}

class SliceCollector {
 public:
  // Each parent comes before its children.
  std::vector<Slice> gather(const Selection& selection) {
    const std::vector<int> lanes = lanes_of(selection.steps());
    for (const StepRow* step : selection.steps()) {
      add({microseconds(step->start()), microseconds(step->end), lanes[slices_.size()], {}, step});
    }
    add_processes(selection);
    absl::flat_hash_map<PhaseId, size_t> phases;
    for (const PhaseRow* phase : selection.phases()) {
      const auto outer = phase->parent_id ? phases.find(*phase->parent_id) : phases.end();
      const ProcessId process = selection.recording().exec(phase->exec_id).process_id;
      const size_t parent = outer != phases.end() ? outer->second : processes_.at(process);
      phases[phase->id] = add({.start = microseconds(phase->start),
                               .end = microseconds(phase->end),
                               .parent = parent,
                               .phase = phase});
    }
    return std::move(slices_);
  }

 private:
  size_t add(Slice slice) {
    if (slice.parent) {
      slice.lane = slices_[*slice.parent].lane;
      slice.start = std::max(slice.start, slices_[*slice.parent].start);
    }
    slice.end = std::max(slice.end, slice.start);
    slices_.push_back(slice);
    return slices_.size() - 1;
  }

  void add_processes(const Selection& selection) {
    std::map<ProcessId, Slice> own;
    for (const ExecRow* exec : selection.execs()) {
      Slice& slice =
          own.try_emplace(exec->process_id, Slice{microseconds(exec->start), 0, -1}).first->second;
      slice.end = microseconds(exec->end);
      slice.program = exec;
    }
    const auto steps = steps_by_process(selection.steps());
    const auto step_of = [&steps](ProcessId process) {
      const auto found = steps.find(process);
      return found != steps.end() ? std::optional(found->second) : std::nullopt;
    };
    for (auto& [id, slice] : own) {
      const ProcessId forker = selection.recording().process(id).parent_id.value_or(ProcessId{});
      const auto known = processes_.find(forker);
      slice.parent =
          known != processes_.end() && step_of(forker) == step_of(id) ? known->second : step_of(id);
      processes_[id] = add(slice);
    }
  }

  std::vector<Slice> slices_;
  absl::flat_hash_map<ProcessId, size_t> processes_;
};

}  // namespace

std::vector<Slice> lay_out_slices(const Selection& selection) {
  std::vector<Slice> slices = SliceCollector().gather(selection);
  std::vector<size_t> order(slices.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&slices](size_t at) { return slices[at].start; });
  // The stack of open slices on each track of each lane. Track 0 is reserved for slices without a
  // parent, such as steps, and what nests in them.
  std::map<int, std::vector<std::vector<size_t>>> lanes;
  std::vector<Slice> placed;
  for (const size_t at : order) {
    Slice& slice = slices[at];
    auto& tracks = lanes[slice.lane];
    const auto innermost_on = [&](size_t track) {
      tracks.resize(std::max(tracks.size(), track + 1));
      std::vector<size_t>& open = tracks[track];
      while (!open.empty() && slices[open.back()].end <= slice.start) {
        open.pop_back();
      }
      return open.empty() ? std::nullopt : std::optional(open.back());
    };
    slice.track = slice.parent ? slices[*slice.parent].track : 0;
    if (innermost_on(slice.track) != slice.parent ||
        (slice.parent && slice.end > slices[*slice.parent].end)) {
      for (slice.track = 1; innermost_on(slice.track);) {
        ++slice.track;
      }
    }
    tracks[slice.track].push_back(at);
    placed.push_back(slice);
  }
  return placed;
}

}  // namespace phaseprof
