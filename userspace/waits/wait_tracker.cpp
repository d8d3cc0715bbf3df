#include "waits/wait_tracker.h"

#include <algorithm>

namespace phaseprof {
namespace {

// A shell runs for about this long between two commands. Its waits for them are joined into one.
constexpr Nanos kLongestJoinedGap = std::chrono::milliseconds(1);

// These are how a parent waits for its children.
bool may_be_for_children(Blocker blocker) {
  return blocker == Blocker::kPipe || blocker == Blocker::kOther;
}

// These are never a way to wait for children, whereas polling them with a sleep or a socket is.
bool is_always_own(Blocker blocker) {
  return blocker == Blocker::kLock || blocker == Blocker::kDisk;
}

}  // namespace

void WaitTracker::begin_process(const Process& process, ProcessKey parent, Nanos time) {
  running_[process.key] = {.id = process.row.id, .parent = parent, .waits = {.life = {time, time}}};
  if (const auto forker = running_.find(parent); forker != running_.end()) {
    ++forker->second.children;
    forker->second.childless_since = time;
  }
}

// A process cannot fork while all its threads are blocked, so its children only become fewer during
// a wait. The childless part is therefore at the end.
Nanos WaitTracker::childless_part(const Running& process, Interval wait) {
  const Nanos since = std::max(process.childless_since.value_or(wait.start), wait.start);
  return process.children > 0 ? Nanos() : std::max(wait.end - since, Nanos());
}

Nanos WaitTracker::own_part(ProcessKey process, Interval wait, Blocker blocker) const {
  const auto found = running_.find(process);
  return found != running_.end() && may_be_for_children(blocker)
             ? childless_part(found->second, wait)
             : wait.end - wait.start;
}

void WaitTracker::keep(ProcessKey key, Running& process, const BlockedInterval& interval) {
  std::vector<BlockedInterval>& intervals = process.waits.intervals;
  if (interval.end <= interval.start || (intervals.empty() && !is_in_step_(key))) {
    return;
  }
  if (!intervals.empty() && interval.blocker == Blocker::kChildren &&
      intervals.back().blocker == Blocker::kChildren &&
      interval.start - intervals.back().end < kLongestJoinedGap) {
    intervals.back().end = interval.end;
  } else if (intervals.size() < kMaxIntervalsOfProcess && intervals_ < kMaxIntervals) {
    intervals.push_back(interval);
    ++intervals_;
  } else {
    process.waits.brief.at(raw(interval.blocker)) += interval.end - interval.start;
  }
}

void WaitTracker::add(const Wait& wait) {
  const auto found = running_.find(wait.process);
  if (found == running_.end()) {
    return;
  }
  Running& process = found->second;
  const auto [start, end] = wait.interval;
  const Nanos childless = childless_part(process, wait.interval);
  process.own.at(raw(wait.blocker)) += is_always_own(wait.blocker) ? end - start : childless;
  const Nanos own_from = may_be_for_children(wait.blocker) ? end - childless : start;
  keep(wait.process, process, {start, own_from, Blocker::kChildren});
  keep(wait.process, process, {own_from, end, wait.blocker});
}

void WaitTracker::restart(ProcessKey process) {
  if (const auto found = running_.find(process); found != running_.end()) {
    found->second.own = {};
  }
}

void WaitTracker::end_process(const Process& process, Nanos time, const BlockedTimes& brief,
                              MayJoinStep may_join_step) {
  auto entry = running_.extract(process.key);
  if (!entry) {
    return;
  }
  Running& ended = entry.mapped();
  if (const auto parent = running_.find(ended.parent); parent != running_.end()) {
    --parent->second.children;
    parent->second.childless_since = time;
  }
  const bool had_children = ended.childless_since.has_value();
  for (size_t at = 0; at < kBlockers; ++at) {
    const auto blocker = static_cast<Blocker>(at);
    const bool is_for_children = had_children && may_be_for_children(blocker);
    ended.waits.brief.at(raw(is_for_children ? Blocker::kChildren : blocker)) += brief.at(at);
    ended.own.at(at) += !had_children || is_always_own(blocker) ? brief.at(at) : Nanos();
  }
  own_of_ended_[ended.id] = ended.own;
  ended.waits.life.end = time;
  if (may_join_step && !ended_.is_full()) {
    ended_.add(ended.id, std::move(ended.waits), std::move(may_join_step));
  } else {
    intervals_ -= ended.waits.intervals.size();
  }
}

// The waits stay unknown if those of any of its processes are.
void WaitTracker::end_step(StepRow& step) {
  std::vector<ProcessWaits> processes;
  for (const ProcessId process : step.processes) {
    if (std::optional<ProcessWaits> waits = ended_.take(process)) {
      intervals_ -= waits->intervals.size();
      processes.push_back(std::move(*waits));
    }
  }
  if (processes.size() == step.processes.size()) {
    step.wait_ns = sum_step_waits(processes, {step.start(), step.end});
  }
}

void WaitTracker::end_driver(DriverRow& driver) {
  std::optional<BlockedTimes> own;
  if (const auto ended = own_of_ended_.find(driver.process_id); ended != own_of_ended_.end()) {
    own = ended->second;
  } else {
    // A build tool's run also ends when it execs another program.
    for (auto& [key, process] : running_) {
      own = process.id == driver.process_id ? std::exchange(process.own, {}) : own;
    }
  }
  if (own) {
    driver.wait_ns = by_reason(*own);
  }
}

void WaitTracker::tend() {
  own_of_ended_.clear();
  for (const auto& [process, waits] : ended_.take_outside_steps()) {
    intervals_ -= waits.intervals.size();
  }
}

}  // namespace phaseprof
