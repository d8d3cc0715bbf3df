#include "calls/call_tracker.h"

#include <algorithm>

#include "model/arithmetic.h"

namespace phaseprof {

void CallTracker::leave_down_to(Program& program, CallStack& stack, size_t depth) {
  for (; stack.calls.size() > depth; stack.calls.pop_back()) {
    const Call& call = stack.calls.back();
    Function& function = functions_[call.function];
    // A throttled function's exits are no longer probed, so a call that was in progress is taken to
    // end at the time of throttling.
    const Nanos wall = function.throttled_at.value_or(stack.latest.time) - call.start.time;
    CallRow& path = program.paths[call.path];
    ++path.count;
    path.metrics[0].add(Tally::of(wall.count()));
    if (const Measure cpu_ns = remainder_of(stack.latest.cpu_ns, call.start.cpu_ns)) {
      path.metrics[1].add(Tally::of(std::min(*cpu_ns, wall.count())));
    }
    path.metrics[2].add(Tally::of(program.peak_bytes - call.start.peak_bytes));
    function.own_wall += wall - cost_ * (stack.latest.calls - call.start.calls);
    if (options_.throttle_count > 0 && !function.throttled_at &&
        ++function.calls % options_.throttle_count == 0 &&
        function.own_wall / function.calls < options_.throttle_value) {
      function.throttled_at = stack.latest.time;
      throttled_.push_back(call.function);
    }
  }
}

void CallTracker::enter(const Process& process, Program& program, CallStack& stack,
                        const Coverage::Hit& hit, uint64_t frame) {
  const GroupId function = hit.group->probes->id;
  const auto same = std::ranges::find_if(stack.calls, [&](const Call& call) {
    return call.frame == frame && call.function == function;
  });
  if (same != stack.calls.end() && hit.site->is_loop_head) {
    return;
  }
  // If the function is entered again in the same frame, its previous call ended without a return.
  leave_down_to(program, stack, same - stack.calls.begin());
  Reading start = stack.latest;
  ++stack.latest.calls;
  if (functions_[function].throttled_at) {
    return;
  }
  CallRow* caller = stack.calls.empty() ? nullptr : &program.paths[stack.calls.back().path];
  const std::pair key(caller != nullptr ? caller->id : CallId{}, function);
  const bool is_known = program.children.contains(key);
  if (std::ssize(stack.calls) > options_.max_depth || (!is_known && raw(last_id_) >= kMaxPaths)) {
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
  stack.calls.push_back({program.children[key], function, frame, start});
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
  CallStack& stack = program.stacks[key];
  stack.latest.time = event.time;
  // A goroutine shares threads with other goroutines, so a thread's CPU time does not apply to it.
  stack.latest.cpu_ns = marker.goroutine != 0 ? Measure() : marker.thread.cpu_ns;
  size_t depth = stack.calls.size();
  while (depth > 0 && (stack.calls[depth - 1].frame < marker.frame ||
                       stack.calls[depth - 1].frame <= marker.gone_frame)) {
    --depth;
  }
  leave_down_to(program, stack, depth);
  if (is_call && hit.site->role == Site::Role::kEnter) {
    enter(process, program, stack, hit, marker.frame);
  }
  if (is_call && hit.site->is_exit &&
      (!hit.site->condition || is_jump_taken(*hit.site->condition, marker.cpu_flags))) {
    const auto ended = std::ranges::find_if(stack.calls, [&](const Call& call) {
      return call.frame == marker.frame && call.function == hit.group->probes->id;
    });
    leave_down_to(program, stack, ended - stack.calls.begin());
  }
  if (stack.calls.empty()) {
    program.stacks.erase(key);
  }
}

void CallTracker::on_thread_end(const Process& process, const Event& event, const EndEvent& end) {
  const auto found = programs_.find(process.key);
  if (found == programs_.end()) {
    return;
  }
  Program& program = found->second;
  if (auto stack = program.stacks.extract(event.tid)) {
    program.peak_bytes = process.peak_rss_bytes;
    stack.mapped().latest.time = event.time;
    stack.mapped().latest.cpu_ns = end.usage.cpu_ns;
    leave_down_to(program, stack.mapped(), 0);
  }
}

void CallTracker::end_exec(const Process& process, Nanos time) {
  auto entry = programs_.extract(process.key);
  if (!entry) {
    return;
  }
  Program& program = entry.mapped();
  for (auto& [key, stack] : program.stacks) {
    stack.latest.time = time;
    leave_down_to(program, stack, 0);
  }
  for (size_t at = 0; at < program.paths.size(); ++at) {
    program.paths[at].throttled = functions_[program.functions[at]].throttled_at.has_value();
    rows_.calls.push_back(std::move(program.paths[at]));
  }
}

}  // namespace phaseprof
