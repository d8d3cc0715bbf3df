#include "waits/wait_sweep.h"

#include <algorithm>
#include <numeric>

namespace phaseprof {
namespace {

constexpr std::array kMostTellingFirst = {Blocker::kDisk,  Blocker::kLock, Blocker::kNetwork,
                                          Blocker::kSleep, Blocker::kPipe, Blocker::kClients,
                                          Blocker::kOther};

// A process enters (+1) or leaves (-1) a state: blocked, or else awake.
struct StateChange {
  Nanos time{};
  int sign = 0;
  size_t process = 0;
  std::optional<Blocker> blocker;
};

struct Sweep {
  BlockedTimes waited{};
  std::vector<Nanos> awake;  // By process: the time outside its intervals.
  std::vector<Nanos> alone;  // The part of that in which no other process was awake.
};

std::vector<StateChange> state_changes(std::span<const ProcessWaits> processes, Interval step,
                                       Sweep& sweep) {
  std::vector<StateChange> changes;
  for (size_t index = 0; index < processes.size(); ++index) {
    const ProcessWaits& process = processes[index];
    Nanos at = std::max(process.life.start, step.start);
    const auto stay_until = [&](Nanos until, std::optional<Blocker> blocker) {
      until = std::min({until, process.life.end, step.end});
      if (until > at) {
        changes.push_back({at, 1, index, blocker});
        changes.push_back({until, -1, index, blocker});
        sweep.awake[index] += blocker ? Nanos() : until - at;
        at = until;
      }
    };
    for (const BlockedInterval& interval : process.intervals) {
      stay_until(interval.start, std::nullopt);
      stay_until(interval.end, interval.blocker);
    }
    stay_until(step.end, std::nullopt);
  }
  std::ranges::sort(changes, {}, &StateChange::time);
  return changes;
}

Sweep sweep_intervals(std::span<const ProcessWaits> processes, Interval step) {
  Sweep sweep{.awake = std::vector<Nanos>(processes.size()),
              .alone = std::vector<Nanos>(processes.size())};
  std::array<int, kBlockers> blocked{};
  int awake = 0;
  size_t awake_indexes = 0;  // Their exclusive or, which is the index itself when there is one.
  Nanos before = step.start;
  for (const StateChange& change : state_changes(processes, step, sweep)) {
    const Nanos length = change.time - std::exchange(before, change.time);
    const auto* const blocker = std::ranges::find_if(
        kMostTellingFirst, [&blocked](Blocker each) { return blocked.at(raw(each)) > 0; });
    if (length > Nanos() && awake == 1) {
      sweep.alone.at(awake_indexes) += length;
    } else if (awake == 0 && blocker != kMostTellingFirst.end()) {
      sweep.waited.at(raw(*blocker)) += length;
    }
    if (change.blocker) {
      blocked.at(raw(*change.blocker)) += change.sign;
    } else {
      awake += change.sign;
      awake_indexes ^= change.process;
    }
  }
  return sweep;
}

}  // namespace

std::optional<WaitReason> reason_of(Blocker blocker) {
  switch (blocker) {
    case Blocker::kChildren:
      return std::nullopt;
    case Blocker::kClients:
    case Blocker::kNetwork:
      return WaitReason::kNetwork;
    case Blocker::kSleep:
      return WaitReason::kSleep;
    case Blocker::kPipe:
      return WaitReason::kPipe;
    case Blocker::kLock:
      return WaitReason::kLock;
    case Blocker::kDisk:
      return WaitReason::kDisk;
    case Blocker::kOther:
      break;
  }
  return WaitReason::kOther;
}

Waits by_reason(const BlockedTimes& times) {
  std::array<int64_t, kWaitReasonNames.size()> sums{};
  for (size_t at = 0; at < kBlockers; ++at) {
    if (const std::optional<WaitReason> reason = reason_of(static_cast<Blocker>(at))) {
      sums.at(raw(*reason)) += times.at(at).count();
    }
  }
  Waits waits;
  std::ranges::copy(sums, waits.begin());
  return waits;
}

Waits sum_step_waits(std::span<const ProcessWaits> processes, Interval step) {
  Sweep sweep = sweep_intervals(processes, step);
  for (size_t index = 0; index < processes.size(); ++index) {
    const BlockedTimes& brief = processes[index].brief;
    const Nanos total = std::accumulate(brief.begin(), brief.end(), Nanos());
    const Nanos in_company = sweep.awake[index] - sweep.alone[index];
    const Nanos certain = std::min(total - in_company, sweep.alone[index]);
    for (size_t at = 0; at < kBlockers && certain > Nanos(); ++at) {
      const double share = to_seconds(brief.at(at)) / to_seconds(total);
      sweep.waited.at(at) += std::chrono::duration_cast<Nanos>(certain * share);
    }
  }
  return by_reason(sweep.waited);
}

}  // namespace phaseprof
