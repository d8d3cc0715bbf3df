#include "analysis/builds/verdict.h"

#include <algorithm>

#include "analysis/builds/critical_path.h"
#include "analysis/builds/findings.h"
#include "analysis/builds/wall_shares.h"

namespace phaseprof {
namespace {

// A cause that can be removed, such as waiting, is the verdict once it takes this share of the
// time.
constexpr double kTellingShare = 0.25;
// If the critical path is this share of the time in which steps ran, more slots cannot help.
constexpr double kSerialShare = 0.9;

void infer_chain(const BuildRows& build, std::span<const Moment> moments, Verdict& verdict) {
  verdict.chain = longest_chain(build.steps, moments, verdict.slots);
  for (const StepRow* step : verdict.chain) {
    verdict.chain_seconds += to_seconds(step->wall);
  }
}

Bound greater_of(const Verdict& verdict, Bound one, Bound other) {
  return verdict.share(one) >= verdict.share(other) ? one : other;
}

// For a recording that has only the times of its steps. Each moment counts as waiting for a CPU or
// for I/O in the proportion that its running steps wait. The rest counts as `slots` if all job
// slots were busy, and otherwise as `chain`.
void judge_by_timing(const BuildRows& build, Verdict& verdict) {
  const std::vector<Moment> moments = moments_of(build.steps);
  verdict.slots = slots_of(build.slots, moments);
  double unexplained = 1;
  for (size_t at = 0; at + 1 < moments.size(); ++at) {
    const auto& [time, running, queued, blocked] = moments[at];
    const double share = to_seconds(moments[at + 1].time - time) / verdict.wall_seconds;
    if (running <= 0) {
      continue;
    }
    const auto add = [&](Bound bound, double part) {
      verdict.shares.at(raw(bound)) += share * part;
      unexplained -= share * part;
    };
    add(Bound::kCpu, queued / running);
    add(Bound::kIo, blocked / running);
    add(Bound::kSlots,
        verdict.slots && running >= *verdict.slots ? 1 - (queued + blocked) / running : 0);
  }
  verdict.shares[raw(Bound::kChain)] = std::max(unexplained, 0.0);
  const Bound wait = greater_of(verdict, Bound::kCpu, Bound::kIo);
  verdict.bound = verdict.share(wait) >= kTellingShare
                      ? wait
                      : greater_of(verdict, Bound::kSlots, Bound::kChain);
  infer_chain(build, moments, verdict);
}

void trace_chain(const BuildRows& build, const TaskGraph& graph, Verdict& verdict) {
  const CriticalPath path = find_critical_path(graph);
  for (const PathStep& each : path.steps) {
    verdict.chain.push_back(each.step);
  }
  verdict.chain_seconds = path.seconds;
  verdict.is_chain_inferred = path.is_inferred();
  for (const StepRow* step : build.steps) {
    if (may_lack_reads(*step) && verdict.steps_missing_reads++ == 0) {
      verdict.missed_reads = step->missed_reads.value_or("their files were not watched");
    }
  }
}

// Replays the build with each limit lifted in turn. Returns the time that ordering would cost if
// there were always enough cores, which is the part of the wall time to put down to it.
double weigh_limits(const BuildRows& build, const TaskGraph& graph, const WallSeconds& wall,
                    Verdict& verdict) {
  // A large build takes a while to replay, so what cannot matter is not tried.
  constexpr double kLeastShare = 0.01;
  const auto wall_of = [&](const Scenario& scenario) {
    return replay_build(build, graph, scenario).wall_seconds;
  };
  const double baseline = wall_of({});
  verdict.inner_limit = find_inner_limit(build, graph, baseline);
  if (verdict.slots && wall.full.sum() > kLeastShare * verdict.wall_seconds) {
    const int64_t jobs = std::max<int64_t>(int64_t{2} * *verdict.slots, build.cores);
    verdict.more_jobs_seconds =
        std::max(baseline - wall_of({.jobs = std::min<int64_t>(jobs, INT32_MAX)}), 0.0);
  }
  verdict.ordering_seconds = 0;
  if (wall.free.sum() >= kLeastShare * verdict.wall_seconds) {
    verdict.held_step = find_held_step(graph);
  }
  if (verdict.held_step == nullptr) {
    return 0;
  }
  verdict.is_cmake_makefiles = is_built_by_cmake_makefiles(build);
  verdict.ordering_seconds = std::max(baseline - wall_of({.drops_ordering = true}), 0.0);
  if (*verdict.ordering_seconds >= wall.free.sum()) {
    return *verdict.ordering_seconds;
  }
  return std::max(
      *verdict.ordering_seconds,
      wall_of({.cores = INT32_MAX}) - wall_of({.cores = INT32_MAX, .drops_ordering = true}));
}

// Takes up to `seconds` out of `from`, from each of its parts in proportion. Returns what it took.
double take_seconds(StepSeconds& from, double seconds) {
  const double taken = std::clamp(from.sum(), 0.0, std::max(seconds, 0.0));
  from.add(StepSeconds(from), taken > 0 ? -taken / from.sum() : 0);
  return taken;
}

void share_out(const BuildRows& build, WallSeconds wall, double ordering, Verdict& verdict) {
  const auto add = [&verdict](Bound bound, double seconds) {
    verdict.shares.at(raw(bound)) += std::max(seconds, 0.0) / verdict.wall_seconds;
  };
  const bool is_serial =
      verdict.has_graph &&
      verdict.chain_seconds >= kSerialShare * (wall.full.sum() + wall.free.sum());
  // What a limit costs is put down to it, whatever the steps were doing meanwhile.
  add(Bound::kOrdering, take_seconds(wall.free, ordering));
  if (verdict.inner_limit) {
    const double taken = take_seconds(wall.full, verdict.inner_limit->lost_seconds);
    add(Bound::kSlots, taken + take_seconds(wall.free, verdict.inner_limit->lost_seconds - taken));
  }
  for (const StepSeconds& part : {wall.full, wall.free}) {
    add(Bound::kCpu, part.queued);
    add(Bound::kIo, part.blocked);
    add(Bound::kWaiting, part.waiting);
  }
  add(is_serial ? Bound::kChain : Bound::kSlots, wall.full.working);
  // If slots stood free for longer than the whole critical path, the build tool was slow to fill
  // them.
  const double chain =
      verdict.has_graph ? std::min(wall.free.working, verdict.chain_seconds) : wall.free.working;
  add(Bound::kChain, chain);
  add(Bound::kUnknown, wall.free.working - chain);
  verdict.tool_work = find_tool_work(build, wall.idle);
  // A build tool that waits for a server is not idle, but what the server does is unknown.
  const double tool_waiting =
      verdict.daemon != nullptr ? 0 : tool_waiting_seconds(build, *verdict.tool_work);
  add(Bound::kWaiting, tool_waiting);
  add(Bound::kUnknown, wall.idle - tool_waiting);
  verdict.waiting = find_waiting(build, tool_waiting);
}

void choose_bound(Verdict& verdict) {
  Bound removable = Bound::kCpu;
  for (const Bound other : {Bound::kIo, Bound::kWaiting, Bound::kOrdering}) {
    removable = greater_of(verdict, removable, other);
  }
  const double limited =
      verdict.inner_limit ? verdict.inner_limit->lost_seconds / verdict.wall_seconds : 0;
  if (verdict.share(Bound::kUnknown) > 0.5) {
    verdict.bound = Bound::kUnknown;
  } else if (limited >= std::max(kTellingShare, verdict.share(removable))) {
    verdict.bound = Bound::kSlots;
    verdict.is_inner_limit_the_bound = true;
  } else {
    const Bound plain = greater_of(verdict, Bound::kSlots, Bound::kChain);
    verdict.bound = verdict.share(removable) >= std::min(kTellingShare, verdict.share(plain))
                        ? removable
                        : plain;
  }
}

}  // namespace

Verdict judge_build(const BuildRows& build) {
  Verdict verdict{.wall_seconds = to_seconds(build.wall()),
                  .cores = build.cores,
                  .has_graph = build.has_graph()};
  for (const StepRow* step : build.steps) {
    verdict.mean_running += to_seconds(step->wall) / verdict.wall_seconds;
    verdict.mean_busy_cores += to_seconds(Nanos(step->cpu_ns.value_or(0))) / verdict.wall_seconds;
  }
  if (!build.knows_drivers) {
    judge_by_timing(build, verdict);
    return verdict;
  }
  for (const DaemonRow& daemon : build.daemons) {
    if (!daemon.included && (verdict.daemon == nullptr || daemon.cpu_ns > verdict.daemon->cpu_ns)) {
      verdict.daemon = &daemon;
    }
  }
  const TaskGraph graph = make_task_graph(build);
  const SlotPool& pool = graph.pools[graph.main_pool];
  verdict.slots = pool.slots;
  verdict.driver = pool.driver != nullptr ? pool.driver->tool : "";
  if (verdict.has_graph) {
    trace_chain(build, graph, verdict);
  } else {
    infer_chain(build, moments_of(build.steps), verdict);
  }
  const WallSeconds wall = divide_wall_time(graph, verdict.chain);
  share_out(build, wall, verdict.has_graph ? weigh_limits(build, graph, wall, verdict) : 0,
            verdict);
  choose_bound(verdict);
  return verdict;
}

std::optional<Verdict> find_verdict(const Selection& selection) {
  const std::optional<BuildRows> build = build_rows_of(selection);
  return build ? std::optional(judge_build(*build)) : std::nullopt;
}

}  // namespace phaseprof
