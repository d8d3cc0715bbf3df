#include "steps/step_tracker.h"

#include <fmt/format.h>

#include "model/arithmetic.h"
#include "model/category_cpu.h"
#include "model/keys.h"

namespace phaseprof {

bool StepTracker::is_within_toolchain(const Member& member) {
  return member.candidate && member.candidate->origin == Candidate::Origin::kToolchain &&
         !member.candidate->is_closed;
}

// Opens a candidate rooted at this process. It replaces the process in the outer candidate's `live`
// count. Returns false if candidates are nested too deeply.
bool StepTracker::open(Member& member, ProcessKey key, Candidate::Origin origin) {
  const int depth = member.candidate ? member.candidate->depth + 1 : 0;
  if (depth >= kMaxDepth) {
    return false;
  }
  member.candidate =
      std::make_shared<Candidate>(Candidate{.origin = origin,
                                            .parent = member.candidate,
                                            .depth = depth,
                                            .root = key,
                                            .start = member.start,
                                            .build = member.build,
                                            .open_build = member.membership.build,
                                            .row = {.cpu_ns = 0, .runqueue_ns = 0, .blocked_ns = 0},
                                            .live = 1});
  return true;
}

void StepTracker::begin_process(const Process& process, Nanos time, const StartEvent& start) {
  ++processes_;
  Member member{.pid = process.row.pid, .start = time};
  const auto parent =
      start.kind == StartEvent::Kind::kFork ? members_.find(start.parent) : members_.end();
  if (parent == members_.end()) {
    adopt(member, process);
    if (!options_.is_one_build) {
      const auto known = members_.find(start.parent);
      builds_.adopt(member.membership, process,
                    known != members_.end() ? &known->second.membership : nullptr);
    }
  } else {
    const Member& forker = parent->second;
    if (forker.as_driver && forker.as_driver->is_server()) {
      builds_.join_latest_client(member.membership, forker.as_driver->row().tool, process.uid);
    } else {
      BuildTracker::join(member.membership, forker.membership.build);
    }
    member.candidate =
        forker.candidate && !forker.candidate->is_closed ? forker.candidate : nullptr;
    member.build = forker.build;
    member.driver_above = forker.as_driver ? forker.as_driver : forker.driver_above;
    member.is_under_cache = forker.is_cache;
    member.cache_side = forker.cache_side;
    member.borrowed_bytes = start.memory.rss_bytes;
    if (member.candidate) {
      ++member.candidate->live;
    }
    if (forker.as_driver && open(member, process.key, Candidate::Origin::kAsked)) {
      member.candidate->driver = forker.as_driver;
      member.is_asked = true;
    }
    observe(start.parent, time, {.rss_bytes = start.parent_rss_bytes});
  }
  members_[process.key] = std::move(member);
}

void StepTracker::end_phase(const PhaseRow& phase) {
  phase_cpu_[phase.exec_id][category_index(phase.category)] += phase.self_cpu_ns;
}

void StepTracker::end_exec(const Process& process, const ExecRow& exec) {
  const auto phases = phase_cpu_.extract(exec.id);
  const CategoryCpu cpu = split_cpu(exec, phases ? phases.mapped() : CategoryCpu{});
  Member& member = members_.at(process.key);
  member.cpu_ns = plus(member.cpu_ns, exec.used.cpu_ns);
  member.runqueue_ns = plus(member.runqueue_ns, exec.used.runqueue_ns);
  add_to(member.cpu_by_category, cpu);
  add_to(cpu_by_category_, cpu);
  constexpr size_t kMaxTools = 4096;
  if (options_.is_one_build &&
      (other_cpu_by_tool_.size() < kMaxTools || other_cpu_by_tool_.contains(exec.tool))) {
    add_to(other_cpu_by_tool_[exec.tool], cpu[category_index(kOtherCategory)]);
  }
  if (!exec.inherited) {
    largest_process_bytes_ = std::max(largest_process_bytes_, exec.used.peak_rss_bytes.value_or(0));
  }
}

void StepTracker::end_process(const Process& process, Nanos time, int64_t blocked_ns) {
  auto entry = members_.extract(process.key);
  Member& member = entry.mapped();
  resize(member, time, 0);
  std::ranges::transform(cpus_, member.cpus, cpus_.begin(), std::bit_or());
  if (process.exec.inherited) {
    largest_process_bytes_ = std::max(largest_process_bytes_, process.peak_rss_bytes);
  }
  for_each_undecided(member.candidate, [&](const CandidatePtr& each) {
    StepRow& row = each->row;
    row.cpu_ns = plus(row.cpu_ns, member.cpu_ns);
    row.runqueue_ns = plus(row.runqueue_ns, member.runqueue_ns);
    row.blocked_ns = plus(row.blocked_ns, blocked_ns);
    row.oom_killed = row.oom_killed || process.row.oom_killed;
    add_to(row.cpu_by_category, member.cpu_by_category);
    if (row.processes.size() < kMaxListedProcesses) {
      row.processes.push_back(process.row.id);
    }
    if (each->root == process.key) {
      row.end = time;
      row.wait_status = process.row.wait_status;
      row.owner = process.exec.owner;
      collector_.note_root_exit(each);
    }
  });
  if (member.is_sccache_client) {
    end_cache_client(member);
  }
  if (member.as_driver) {
    end_driver(member, time, process.row.wait_status);
  }
  collector_.leave(std::move(member.candidate));
  BuildTracker::end_process(member.membership, time, process.row.wait_status);
}

std::optional<BuildId> StepTracker::build_of(ProcessKey process) const {
  const OpenBuild* build = members_.at(process).membership.open();
  return build != nullptr ? std::optional(build->row.id) : std::nullopt;
}

void StepTracker::resize(Member& member, Nanos time, int64_t rss_bytes) {
  const int64_t change = rss_bytes - std::exchange(member.rss_bytes, rss_bytes);
  bool is_outside = true;
  for_each_undecided(member.candidate, [&](const CandidatePtr& each) {
    each->rss_bytes += change;
    each->row.peak_rss_bytes = std::max(each->row.peak_rss_bytes, each->rss_bytes);
    is_outside = false;
  });
  const int64_t outside = is_outside ? rss_bytes : 0;
  const int64_t outside_change = outside - std::exchange(member.outside_bytes, outside);
  if (OpenBuild* build = member.membership.open()) {
    build->change_memory(time, change, outside_change);
  }
  outside_bytes_ += outside_change;
  outside_peak_bytes_ = std::max(outside_peak_bytes_, outside_bytes_);
  if (change != 0) {
    memory_.observe(time, rss_bytes_ += change);
  }
}

void StepTracker::observe(ProcessKey process, Nanos time, const Memory& memory) {
  const auto found = members_.find(process);
  if (found == members_.end()) {
    return;
  }
  Member& member = found->second;
  const auto own = [&member](int64_t bytes) {
    return std::max<int64_t>(bytes - member.borrowed_bytes, 0);
  };
  // A new peak happened at some time since the last reading. It is counted as happening now, when
  // the other processes' memory is about what it was then.
  if (own(memory.recent_peak_bytes) > member.peak_bytes) {
    resize(member, time, own(memory.recent_peak_bytes));
    member.peak_bytes = member.rss_bytes;
  }
  resize(member, time, own(memory.rss_bytes));
  member.peak_bytes = std::max(member.peak_bytes, member.rss_bytes);
}

CandidatePtr StepTracker::candidate_of(ProcessKey process) const {
  const auto found = members_.find(process);
  return found == members_.end() ? nullptr : found->second.candidate;
}

std::function<bool()> StepTracker::may_join_step(ProcessKey process) const {
  std::function<bool()> is_undecided = [innermost = candidate_of(process)] {
    const Candidate* each = innermost.get();
    while (each != nullptr && (each->is_closed || each->is_container)) {
      each = each->parent.get();
    }
    return each != nullptr;
  };
  return is_undecided() ? is_undecided : nullptr;
}

void StepTracker::note_written_file(ProcessKey process, const std::string& path) {
  for_each_undecided(candidate_of(process),
                     [&](const CandidatePtr& each) { each->written.add(path); });
}

void StepTracker::note_renamed_file(ProcessKey process, const std::string& from,
                                    const std::string& to) {
  for_each_undecided(candidate_of(process),
                     [&](const CandidatePtr& each) { each->written.rename(from, to); });
}

void StepTracker::note_deleted_file(ProcessKey process, const std::string& path) {
  for_each_undecided(candidate_of(process),
                     [&](const CandidatePtr& each) { each->written.remove(path); });
}

void StepTracker::note_connection(const Process& process, Nanos time, LocalPeer peer) {
  if (!options_.is_one_build || roots_ == nullptr) {
    return;
  }
  const int pid = servers_.find_new_peer(process.row.pid, peer);
  const auto client = members_.find(process.key);
  if (pid == 0 || client == members_.end()) {
    return;
  }
  const std::shared_ptr<DriverRun>& run = client->second.as_driver;
  const std::string& tool = run ? run->row().tool : process.exec.tool;
  const auto inside =
      std::ranges::find_if(members_, [pid](const auto& each) { return each.second.pid == pid; });
  // A server that the command itself started is just a part of the build.
  if (inside == members_.end() || inside->second.was_running) {
    servers_.watch(
        roots_->guard(),
        {.pid = pid, .client = tool, .is_included = inside != members_.end(), .first_used = time});
  }
}

void StepTracker::finish(Nanos time) {
  memory_.flush();
  builds_.tend(time, true);
  servers_.update();
  for (const OutsideServer& server : servers_.busy(time)) {
    rows_.daemons.push_back(
        {server.pid, server.name, server.client, server.cpu.count(), server.is_included});
  }
}

void StepTracker::tend(Nanos time) {
  servers_.update();
  collector_.tend(time);
  builds_.tend(time, false);
}

std::vector<CounterRow> StepTracker::totals() const {
  std::vector<CounterRow> rows;
  if (options_.is_one_build) {
    rows = {{counter::kProcesses, processes_},
            {counter::kLargestProcessBytes, largest_process_bytes_},
            {counter::kRssOutsideStepsBytes, outside_peak_bytes_}};
    for (size_t at = 0; at < kCategories.size(); ++at) {
      rows.push_back(
          {fmt::format("{}{}", counter::kCategoryCpuNs, kCategories[at]), cpu_by_category_[at]});
    }
    if (!other_cpu_by_tool_.empty()) {
      const auto& [tool, cpu_ns] = *std::ranges::max_element(
          other_cpu_by_tool_, {}, [](const auto& each) { return each.second; });
      rows.push_back({fmt::format("{}{}", counter::kOtherToolCpuNs, tool), cpu_ns});
    }
    if (const Measure slots = collector_.slots()) {
      rows.push_back({counter::kSlots, *slots});
    }
    if (count_cpus(cpus_) > 0) {
      rows.push_back({counter::kUsableCpus, count_cpus(cpus_)});
    }
  }
  return rows;
}

}  // namespace phaseprof
