#include "calls/call_tracker.h"

#include <algorithm>

#include "model/arithmetic.h"

namespace phaseprof {

void CallTracker::leave_down_to(Program& program, Lane& lane, size_t depth) {
  for (; lane.calls.size() > depth; lane.calls.pop_back()) {
    const Call& call = lane.calls.back();
    Function& function = functions_[call.function];
    // Its exits are no longer probed, so a call that was under way then ends there.
    const Nanos wall = function.throttled_at.value_or(lane.latest.time) - call.start.time;
    CallRow& path = program.paths[call.path];
    ++path.count;
    path.metrics[0].add(Tally::of(wall.count()));
    if (const Measure cpu_ns = remainder_of(lane.latest.cpu_ns, call.start.cpu_ns)) {
      path.metrics[1].add(Tally::of(std::min(*cpu_ns, wall.count())));
    }
    path.metrics[2].add(Tally::of(program.peak_bytes - call.start.peak_bytes));
    function.own_wall += wall - cost_ * (lane.latest.calls - call.start.calls);
    if (options_.throttle_count > 0 && !function.throttled_at &&
        ++function.calls % options_.throttle_count == 0 &&
        function.own_wall / function.calls < options_.throttle_value) {
      function.throttled_at = lane.latest.time;
      throttled_.push_back(call.function);
    }
  }
}

void CallTracker::enter(const Process& process, Program& program, Lane& lane,
                        const Coverage::Hit& hit, uint64_t frame) {
  const GroupId function = hit.group->probes->id;
  const auto same = std::ranges::find_if(lane.calls, [&](const Call& call) {
    return call.frame == frame && call.function == function;
  });
  if (same != lane.calls.end() && hit.site->is_loop_head) {
    return;
  }
  // Entered again in the same frame, its last call never returned.
  leave_down_to(program, lane, same - lane.calls.begin());
  Reading start = lane.latest;
  ++lane.latest.calls;
  if (functions_[function].throttled_at) {
    return;
  }
  CallRow* caller = lane.calls.empty() ? nullptr : &program.paths[lane.calls.back().path];
  const std::pair key(caller != nullptr ? caller->id : CallId{}, function);
  const bool is_known = program.children.contains(key);
  if (std::ssize(lane.calls) > options_.max_depth || (!is_known && raw(last_id_) >= kMaxPaths)) {
    if (caller != nullptr) {
      caller->truncated = true;
    }
    return;
  }
  if (!is_known) {
    program.children[key] = program.paths.size();
    program.functions.push_back(function);
    program.paths.push_back({next_id(last_id_),
                             caller != nullptr ? std::optional(key.first) : std::nullopt,
                             process.exec.tool, process.row.pid, hit.site->name});
  }
  start.peak_bytes = program.peak_bytes;
  lane.calls.push_back({program.children[key], function, frame, start});
}

void CallTracker::on_marker(const Process& process, const Event& event, const Coverage::Hit& hit) {
  const bool is_call = hit.group != nullptr && hit.group->is_attached &&
                       hit.group->probes->marker.kind == MarkerKind::kCalls;
  if (!is_call && !programs_.contains(process.key)) {
    return;
  }
  const auto& marker = std::get<MarkerEvent>(event.what);
  Program& program = programs_[process.key];
  program.peak_bytes = process.peak_rss_bytes;
  const uint64_t key = marker.goroutine != 0 ? marker.goroutine : event.tid;
  Lane& lane = program.lanes[key];
  lane.latest.time = event.time;
  // A goroutine shares its threads, so their clocks say nothing about it.
  lane.latest.cpu_ns = marker.goroutine != 0 ? Measure() : marker.thread.cpu_ns;
  size_t depth = lane.calls.size();
  while (depth > 0 && (lane.calls[depth - 1].frame < marker.frame ||
                       lane.calls[depth - 1].frame <= marker.gone_frame)) {
    --depth;
  }
  leave_down_to(program, lane, depth);
  if (is_call && hit.site->role == Site::Role::kEnter) {
    enter(process, program, lane, hit, marker.frame);
  }
  if (is_call && hit.site->is_exit &&
      (!hit.site->condition || is_jump_taken(*hit.site->condition, marker.cpu_flags))) {
    const auto ended = std::ranges::find_if(lane.calls, [&](const Call& call) {
      return call.frame == marker.frame && call.function == hit.group->probes->id;
    });
    leave_down_to(program, lane, ended - lane.calls.begin());
  }
  if (lane.calls.empty()) {
    program.lanes.erase(key);
  }
}

void CallTracker::on_thread_end(const Process& process, const Event& event, const EndEvent& end) {
  const auto found = programs_.find(process.key);
  if (found == programs_.end()) {
    return;
  }
  Program& program = found->second;
  if (auto lane = program.lanes.extract(event.tid)) {
    program.peak_bytes = process.peak_rss_bytes;
    lane.mapped().latest.time = event.time;
    lane.mapped().latest.cpu_ns = end.usage.cpu_ns;
    leave_down_to(program, lane.mapped(), 0);
  }
}

void CallTracker::end_exec(const Process& process, Nanos time) {
  auto entry = programs_.extract(process.key);
  if (!entry) {
    return;
  }
  Program& program = entry.mapped();
  for (auto& [key, lane] : program.lanes) {
    lane.latest.time = time;
    leave_down_to(program, lane, 0);
  }
  for (size_t at = 0; at < program.paths.size(); ++at) {
    program.paths[at].throttled = functions_[program.functions[at]].throttled_at.has_value();
    rows_.calls.push_back(std::move(program.paths[at]));
  }
}

}  // namespace phaseprof
