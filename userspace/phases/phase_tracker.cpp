#include "phases/phase_tracker.h"

#include <sys/wait.h>

#include <algorithm>

#include "base/text.h"
#include "phases/fibers.h"
#include "unwind/stack_memory.h"

namespace phaseprof {
namespace {

// Higher than any stack pointer, so a span with this frame is never closed as unwound.
constexpr uint64_t kUnknownFrame = uint64_t{1} << 63;

PhaseEnding ending_of(const EndEvent& end) {
  if (end.cause == EndEvent::Cause::kExit) {
    return WIFSIGNALED(end.wait_status) ? PhaseEnding::kKilled : PhaseEnding::kExited;
  }
  return end.cause == EndEvent::Cause::kExec ? PhaseEnding::kExec : PhaseEnding::kStillRunning;
}

// Closes the outermost span that passes `test`, and all the spans inside it.
template <typename Test>
void close_first(ProcessPhases& phases, Lane& lane, Nanos time, PhaseEnding ending, Test test) {
  const auto found = std::ranges::find_if(lane.spans, test);
  phases.close_spans(lane, found - lane.spans.begin(), time, ending);
}

// Closes the spans whose frames a sample shows to be gone.
void close_unwound(ProcessPhases& phases, Lane& lane, const Event& event, uint64_t fiber) {
  const auto& sample = std::get<SampleEvent>(event.what);
  StackMemory stack(sample);
  const uint64_t frame =
      stack_position(sample.registers[kStackPointer]) - sample.goroutine_stack_top;
  close_first(phases, lane, event.time, PhaseEnding::kUnwound, [&](const OpenPhase& span) {
    const uint64_t slot =
        lane.is_goroutine || kPushedByCall == 0 ? 0 : stack.read(span.frame).value_or(0);
    // A page that could not be read just then is copied as zeros.
    return !span.is_scope && span.fiber == fiber &&
           (span.frame < frame || (slot != 0 && slot != span.return_address));
  });
}

// Whether a sample is surely on its thread's or its goroutine's own stack.
bool is_at_home(const SampleEvent& sample) {
  constexpr uint64_t kAbove = 128;
  constexpr uint64_t kBelow = uint64_t{1} << 20;
  return sample.goroutine_stack_top != 0 || sample.stack_top == 0 ||
         sample.stack_top + kAbove - sample.registers[kStackPointer] <= kBelow;
}

void end_scope(ProcessPhases& phases, Lane& lane, Nanos time, uint64_t frame) {
  if (lane.unseen_scopes > 0) {
    --lane.unseen_scopes;
    return;
  }
  // End the innermost scope that began in this frame; any scope in a deeper frame was jumped out
  // of. If none began here, the function's epilogue has already moved the stack pointer, so end the
  // innermost scope.
  std::optional<size_t> chosen;
  for (size_t at = lane.spans.size(); at-- > 0;) {
    if (lane.spans[at].is_scope && (!chosen || lane.spans[at].frame == frame)) {
      chosen = at;
      if (lane.spans[at].frame == frame) {
        break;
      }
    }
  }
  if (chosen) {
    phases.close_spans(lane, *chosen, time, PhaseEnding::kReturned);
  }
}

}  // namespace

PhaseTracker::Program& PhaseTracker::program_of(const Process& process) {
  auto found = programs_.find(process.key);
  if (found == programs_.end()) {
    ProcessPhases phases([this, &process](PhaseRow row, const Usage& used, const Memory& memory) {
      rows_.phases.push_back(measured(process, std::move(row), used, memory));
      listener_(rows_.phases.back(), open_scopes_.erase(rows_.phases.back().id) != 0);
    });
    found = programs_.emplace(process.key, Program{std::move(phases)}).first;
  }
  return found->second;
}

const PhaseRow* PhaseTracker::scope_around(const ProcessPhases& phases, const Lane* lane) const {
  if (open_scopes_.empty()) {
    return nullptr;
  }
  for (size_t at = 0; lane != nullptr && at < lane->spans.size(); ++at) {
    if (open_scopes_.contains(lane->spans[at].row.id)) {
      return &lane->spans[at].row;
    }
  }
  const std::optional<OpenPhase>& sequence = phases.sequence();
  return sequence && open_scopes_.contains(sequence->row.id) ? &sequence->row : nullptr;
}

// Records whether `phase`, which is about to begin, is a scope.
void PhaseTracker::note_scope(const ProcessPhases& phases, const Lane* lane,
                              const PhaseRow& phase) {
  if (!scope_.empty() && phase.id != PhaseId{} && matches_glob(scope_, phase.name) &&
      scope_around(phases, lane) == nullptr) {
    open_scopes_.insert(phase.id);
  }
}

PhaseRow PhaseTracker::measured(const Process& process, PhaseRow row, const Usage& used,
                                const Memory& memory) const {
  const ProbeGroup* allocator = coverage_.allocator_of(process);
  // Estimated phases get only CPU time. Thread counters do not apply to a goroutine, which moves
  // between threads and shares them, nor to a span whose ends are known only to within a sample.
  if (row.estimated) {
    row.used.cpu_ns = used.cpu_ns;
  } else {
    row.used = to_measures(used, row.used.peak_rss_bytes.value_or(0));
    if (allocator != nullptr) {
      row.used.alloc_bytes = used.alloc_bytes;
      row.used.allocs = used.allocs;
    }
  }
  // Go reports its live heap only after its first collection.
  if (allocator != nullptr &&
      (allocator->sites.front().is_go ? memory.live_heap_bytes > 0 : !process.was_adopted)) {
    row.live_bytes = std::max<int64_t>(memory.live_heap_bytes, 0);
  }
  return row;
}

void PhaseTracker::on_progress(const Process& process, const Memory& memory) {
  if (const auto found = programs_.find(process.key); found != programs_.end()) {
    found->second.phases.observe(memory);
  }
}

void PhaseTracker::snapshot(const Process& process, Nanos time, std::vector<PhaseRow>& into) const {
  if (const auto found = programs_.find(process.key); found != programs_.end()) {
    ProcessPhases copy = found->second.phases;
    copy.redirect([&](PhaseRow row, const Usage& used, const Memory& memory) {
      into.push_back(measured(process, std::move(row), used, memory));
    });
    copy.close_all_spans(time, PhaseEnding::kStillRunning);
    copy.close_sequence(time, process.usage_so_far, PhaseEnding::kStillRunning);
  }
}

void PhaseTracker::begin_exec(Process& process, const Memory& memory) {
  const auto rule = std::ranges::find_if(rules_, [&process](const ToolRule& each) {
    return matches_any_glob(each.tools, process.exec.tool);
  });
  if (rule == rules_.end()) {
    return;
  }
  process.exec.category = rule->category;
  if (!rule->phase.empty()) {
    ProcessPhases& phases = program_of(process).phases;
    phases.observe(memory);
    const PhaseRow row{.id = next_id(last_id_),
                       .exec_id = process.exec.id,
                       .name = rule->phase,
                       .start = process.exec.start};
    note_scope(phases, nullptr, row);
    phases.open_sequence({row, process.usage_at_exec}, nullptr, rule->category);
  }
}

void PhaseTracker::end_exec(Process& process, Nanos time, const EndEvent& end) {
  if (const auto found = programs_.find(process.key); found != programs_.end()) {
    ProcessPhases& phases = found->second.phases;
    phases.observe(end.memory);
    phases.close_all_spans(time, ending_of(end));
    phases.close_sequence(time, end.usage, ending_of(end));
    programs_.erase(found);
  }
  if (coverage_.allocator_of(process) != nullptr) {
    const Usage used = usage_between(process.usage_at_exec, end.usage);
    process.exec.used.alloc_bytes = used.alloc_bytes;
    process.exec.used.allocs = used.allocs;
  }
  coverage_.exec_ended(process, time);
}

OpenPhase PhaseTracker::new_phase(const Process& process, const Event& event,
                                  const Coverage::Hit& hit) {
  const auto& marker = std::get<MarkerEvent>(event.what);
  const ProbeGroup& group = *hit.group->probes;
  std::string name = marker.name.empty() ? hit.site->name : printable(marker.name);
  if (hit.group->names.size() >= kMaxNamesPerMarker && !hit.group->names.contains(name)) {
    name = "[other]";
  }
  hit.group->names.insert(name);
  return {.row = {.exec_id = process.exec.id,
                  .name = std::move(name),
                  .category = group.marker.category,
                  .start = event.time},
          .usage_at_start = marker.process,
          .group = group.id,
          .site = hit.site->id,
          .is_scope = hit.site->role == Site::Role::kScope,
          .frame = marker.frame,
          .return_address = marker.return_address};
}

void PhaseTracker::enter(const Process& process, const Event& event, const Coverage::Hit& hit,
                         Lane& lane, uint64_t fiber) {
  ProcessPhases& phases = program_of(process).phases;
  OpenPhase span = new_phase(process, event, hit);
  span.fiber = fiber;
  // The function was entered again in the same frame. Unless it loops back to its own entry, its
  // previous call ended without a return.
  if (!hit.site->is_loop_head) {
    close_first(phases, lane, event.time, PhaseEnding::kUnwound, [&span](const OpenPhase& each) {
      return !span.is_scope && each.site == span.site && each.frame == span.frame;
    });
  }
  const bool repeats = std::ranges::any_of(
      lane.spans, [&span](const OpenPhase& each) { return each.row.name == span.row.name; });
  if (lane.spans.size() >= kMaxNesting) {
    lane.unseen_scopes += span.is_scope ? 1 : 0;
    return;
  }
  // A span nested in one of the same name gets no row. A repeated function is ignored, because
  // exits are matched by frame. A repeated PHASEPROF_SCOPE must be tracked, or its end would close
  // the outer one.
  if (!repeats || span.is_scope) {
    span.row.id = repeats ? PhaseId{} : next_id(last_id_);
    span.row.tid = event.tid;
    note_scope(phases, &lane, span.row);
    phases.open_span(lane, std::move(span), process.exec.category);
  }
}

void PhaseTracker::mark(const Process& process, const Event& event, const Coverage::Hit& hit,
                        const Lane& lane) {
  Program& program = program_of(process);
  // Ignore a duplicate hit. Containers that share an image layer each get their own probes, but the
  // kernel sees one file and fires them all.
  const Coverage::Hit last = coverage_.find(program.last_mark);
  if (last.group != nullptr && last.group != hit.group && last.site->offset == hit.site->offset &&
      last.site->name == hit.site->name &&
      is_same_inode(last.group->probes->inode, hit.group->probes->inode)) {
    return;
  }
  program.last_mark = hit.site->id;
  const auto& marker = std::get<MarkerEvent>(event.what);
  program.phases.close_sequence(event.time, marker.process, PhaseEnding::kNextMark);
  if (hit.site->role == Site::Role::kMark) {
    OpenPhase phase = new_phase(process, event, hit);
    phase.row.id = next_id(last_id_);
    note_scope(program.phases, &lane, phase.row);
    program.phases.open_sequence(std::move(phase), &lane, process.exec.category);
  }
}

void PhaseTracker::on_marker(const Process& process, const Event& event,
                             const MarkerEvent& marker) {
  Program& program = program_of(process);
  ProcessPhases& phases = program.phases;
  phases.observe(marker.memory);
  const uint64_t key = marker.goroutine != 0 ? marker.goroutine : event.tid;
  Lane& lane = phases.lane(key);
  lane.is_goroutine = marker.goroutine != 0;
  if (!lane.is_goroutine) {
    phases.advance(lane, marker.thread);
  }
  uint64_t fiber = 0;
  if (marker.is_on_other_stack) {
    program.has_fibers = true;
    fiber = fiber_near(phases, lane, marker.frame);
    fiber = fiber != 0 ? fiber : marker.frame;
  }
  if (program.has_fibers && !lane.is_goroutine) {
    switch_to_fiber(phases, lane, fiber, event.time);
  }
  close_first(phases, lane, event.time, PhaseEnding::kUnwound, [&](const OpenPhase& span) {
    return !span.is_scope && span.fiber == fiber &&
           (span.frame < marker.frame || span.frame <= marker.gone_frame);
  });

  const Coverage::Hit hit = coverage_.find(marker.site);
  if (hit.group != nullptr && hit.group->is_attached &&
      hit.group->probes->marker.kind != MarkerKind::kCalls &&
      hit.group->probes->marker.applies_to(process.exec.tool)) {
    const Site& site = *hit.site;
    if (site.role == Site::Role::kEnter || site.role == Site::Role::kScope) {
      enter(process, event, hit, lane, fiber);
    } else if (site.role == Site::Role::kEndScope) {
      end_scope(phases, lane, event.time, marker.frame);
    } else if (site.role != Site::Role::kNone) {
      mark(process, event, hit, lane);
    }
    if (site.is_exit && (!site.condition || is_jump_taken(*site.condition, marker.cpu_flags))) {
      close_first(phases, lane, event.time,
                  site.is_tail_call ? PhaseEnding::kTailCall : PhaseEnding::kReturned,
                  [&](const OpenPhase& span) {
                    return span.group == hit.group->probes->id && span.frame == marker.frame;
                  });
    }
  }
  phases.drop_lane_if_empty(key);
}

void PhaseTracker::on_thread_end(const Process& process, const Event& event, const EndEvent& end) {
  ProcessPhases& phases = program_of(process).phases;
  phases.observe(end.memory);
  if (Lane* lane = phases.find_lane(event.tid)) {
    phases.advance(*lane, end.usage);
    phases.close_spans(*lane, 0, event.time, ending_of(end));
    phases.drop_lane_if_empty(event.tid);
  }
}

std::vector<ProcessKey> PhaseTracker::on_probes(const ProbeEvent& change, Nanos time) {
  coverage_.apply(change, time);
  std::vector<ProcessKey> affected;
  if (change.kind == ProbeEvent::Kind::kRetired ||
      (change.kind == ProbeEvent::Kind::kBlocked && change.reason == MissReason::kOverBudget)) {
    for (auto& [key, program] : programs_) {
      if (program.phases.close_all_spans(time, PhaseEnding::kDetached, change.group->id)) {
        affected.push_back(key);
      }
    }
  }
  return affected;
}

void PhaseTracker::on_detach(const Process& process, uint64_t inode, Nanos time) {
  if (const auto found = programs_.find(process.key); found != programs_.end()) {
    found->second.phases.lose_probes(time, period_, [&](GroupId id) {
      return std::ranges::any_of(coverage_.groups_in(inode), [id](const Coverage::Group* group) {
        return group->probes->id == id;
      });
    });
  }
}

void PhaseTracker::open_estimated(const Process& process, const Event& event,
                                  const MarkedCall& call, Lane& lane) {
  const Site& site = *call.entry.site;
  const Marker& marker = call.entry.group->probes->marker;
  ProcessPhases& phases = program_of(process).phases;
  const auto is_the_same = [&site](const OpenPhase& each) { return each.row.name == site.name; };
  // Once a mark has been hit, the process's phase is known exactly.
  const bool is_known = marker.kind == MarkerKind::kMark && phases.sequence() &&
                        phases.sequence()->group != GroupId{};
  if (is_known || lane.spans.size() >= kMaxNesting ||
      std::ranges::any_of(lane.spans, is_the_same)) {
    return;
  }
  const auto& sample = std::get<SampleEvent>(event.what);
  phases.observe({.rss_bytes = sample.rss_bytes});
  // Go moves its stacks, so a Go call cannot be tracked by its frame address.
  phases.open_estimated_span(lane,
                             {.row = {.id = next_id(last_id_),
                                      .exec_id = process.exec.id,
                                      .tid = event.tid,
                                      .name = site.name,
                                      .category = marker.category,
                                      .start = event.time},
                              .group = call.entry.group->probes->id,
                              .site = site.id,
                              .frame = site.is_go ? kUnknownFrame : call.frame,
                              .return_address = StackMemory(sample).read(call.frame).value_or(0)},
                             process.exec.category);
}

bool PhaseTracker::estimate(const Process& process, const Event& event,
                            std::span<const Frame> frames, bool is_whole, SampleRow& row) {
  const std::vector<MarkedCall> calls = find_unprobed_calls(coverage_, process, frames);
  const auto found = programs_.find(process.key);
  const bool has_fibers = found != programs_.end() && found->second.has_fibers;
  if (calls.empty() && !has_fibers &&
      (found == programs_.end() || found->second.phases.find_lane(event.tid) == nullptr)) {
    return false;
  }
  const auto& sample = std::get<SampleEvent>(event.what);
  ProcessPhases& phases = program_of(process).phases;
  // A goroutine with an open span has had its probes since that span began, so it needs no
  // estimate.
  const bool is_in_exact_span = sample.goroutine_stack_top != 0 &&
                                phases.find_lane(sample.registers[kGoroutineRegister]) != nullptr;
  Lane& lane = phases.lane(event.tid);
  phases.advance(lane, sample.thread);
  if (has_fibers && is_whole) {
    switch_to_frames(phases, lane, frames, event.time);
  }
  // Without a return address at a known place, only the unwound frames show that a call is gone.
  // They cannot be trusted for a call whose return address is in the link register. That call may
  // be in its prologue or epilogue, which some compilers leave out of their unwind tables.
  if (kPushedByCall == 0 && is_whole && sample.goroutine_stack_top == 0 && is_at_home(sample)) {
    close_first(phases, lane, event.time, PhaseEnding::kUnwound, [&](const OpenPhase& span) {
      return !span.is_scope && span.fiber == 0 && !span.row.has_estimated_bounds &&
             span.return_address != link_address(sample.registers) &&
             rules_out_call(frames, span.frame, span.return_address);
    });
  }
  close_first(phases, lane, event.time, PhaseEnding::kReturned, [&](const OpenPhase& span) {
    if (!span.row.has_estimated_bounds || !is_whole) {
      return false;
    }
    const auto is_its_call = [&span](const MarkedCall& call) {
      return call.entry.site->id == span.site;
    };
    return span.frame == kUnknownFrame
               ? is_in_exact_span || std::ranges::none_of(calls, is_its_call)
               : !has_call_at(frames, span.frame);
  });
  for (const MarkedCall& call : is_in_exact_span ? std::span<const MarkedCall>() : calls) {
    open_estimated(process, event, call, lane);
  }
  // A goroutine's exact span takes precedence over its thread's estimated spans.
  row.span_id = is_in_exact_span ? row.span_id : ProcessPhases::innermost(&lane);
  phases.drop_lane_if_empty(event.tid);
  return !calls.empty();
}

std::string_view PhaseTracker::span_category(const Process& process, int tid) {
  const auto found = programs_.find(process.key);
  const Lane* lane = found != programs_.end() ? found->second.phases.find_lane(tid) : nullptr;
  if (lane == nullptr || lane->spans.empty()) {
    return {};
  }
  return lane->spans.back().row.category;
}

const PhaseRow* PhaseTracker::on_sample(const Process& process, const Event& event,
                                        const SampleEvent& sample, SampleRow& row) {
  const auto found = programs_.find(process.key);
  if (found == programs_.end()) {
    return nullptr;
  }
  ProcessPhases& phases = found->second.phases;
  const uint64_t key =
      sample.goroutine_stack_top != 0 ? sample.registers[kGoroutineRegister] : event.tid;
  const bool has_fibers = found->second.has_fibers && sample.goroutine_stack_top == 0;
  if (Lane* lane = has_fibers ? &phases.lane(key) : phases.find_lane(key)) {
    if (!lane->is_goroutine) {
      phases.advance(*lane, sample.thread);
    }
    // Nothing is known of a stack that is neither the thread's own nor that of a fiber with spans.
    const uint64_t fiber =
        has_fibers ? fiber_near(phases, *lane, sample.registers[kStackPointer]) : 0;
    if (sample.context == SampleContext::kProgram && (fiber != 0 || is_at_home(sample))) {
      if (has_fibers) {
        switch_to_fiber(phases, *lane, fiber, event.time);
      }
      close_unwound(phases, *lane, event, fiber);
    }
    if (lane->is_goroutine) {
      phases.advance(*lane, {.cpu_ns = lane->usage.cpu_ns + period_.count()});
    }
    row.span_id = ProcessPhases::innermost(lane);
    phases.drop_lane_if_empty(key);
  }
  if (const std::optional<OpenPhase>& sequence = phases.sequence()) {
    row.sequence_id = sequence->row.id;
    phases.count_sample();
  }
  return scope_around(phases, phases.find_lane(key));
}

}  // namespace phaseprof
