#include "steps/step_tracker.h"

#include <fmt/format.h>

#include <bit>

#include "base/text.h"
#include "model/arithmetic.h"
#include "model/category_cpu.h"
#include "model/keys.h"
#include "steps/program_reader.h"
#include "steps/secrets.h"

namespace phaseprof {
namespace {

using Origin = Candidate::Origin;

// How long a step waits for processes that outlive its first one. mold's child exits a moment after
// mold, but a compile server never does.
constexpr Nanos kLongestLingering = std::chrono::seconds(2);
constexpr size_t kMaxRememberedOutputs = 500'000;

int count_of(const CpuMask& cpus) {
  int count = 0;
  for (const uint64_t word : cpus) {
    count += std::popcount(word);
  }
  return count;
}

// Visits the candidates that may still become steps, from the innermost outwards.
template <typename Visit>
void for_each_undecided(const std::shared_ptr<Candidate>& innermost, const Visit& visit) {
  for (const auto* at = &innermost; *at && !(*at)->is_closed; at = &(*at)->parent) {
    if (!(*at)->is_container) {
      visit(*at);
    }
  }
}

}  // namespace

bool StepTracker::is_within_toolchain(const Member& member) {
  return member.candidate && member.candidate->origin == Origin::kToolchain &&
         !member.candidate->is_closed;
}

// Opens a candidate rooted at this process. It replaces the process in the outer candidate's `live`
// count.
void StepTracker::open(Member& member, ProcessKey key, Origin origin) {
  const int depth = member.candidate ? member.candidate->depth + 1 : 0;
  if (depth < kMaxDepth) {
    member.candidate = std::make_shared<Candidate>(
        Candidate{.origin = origin,
                  .parent = member.candidate,
                  .depth = depth,
                  .root = key,
                  .start = member.start,
                  .build = member.build,
                  .row = {.cpu_ns = 0, .runqueue_ns = 0, .blocked_ns = 0},
                  .live = 1});
  }
}

void StepTracker::begin_process(const Process& process, Nanos time, const StartEvent& start) {
  ++processes_;
  Member member{.pid = process.row.pid, .start = time};
  const auto parent =
      start.kind == StartEvent::Kind::kFork ? members_.find(start.parent) : members_.end();
  if (parent == members_.end()) {
    member.is_first = true;
    member.build = std::make_shared<Build>();
    if (ToolUse use = read_tool_use(process.exec.tool, {}, 0); use.role == Role::kDriver) {
      member.build->has_driver = true;
      member.as_driver = std::move(use);
    }
  } else {
    const Member& forker = parent->second;
    member.candidate =
        forker.candidate && !forker.candidate->is_closed ? forker.candidate : nullptr;
    member.build = forker.build;
    member.is_under_cache = forker.is_cache;
    member.borrowed_bytes = is_within_toolchain(member) ? 0 : start.memory.rss_bytes;
    if (member.candidate) {
      ++member.candidate->live;
    }
    if (forker.as_driver) {
      open(member, process.key, Origin::kAsked);
    }
    if (forker.as_driver && member.candidate->root == process.key) {
      member.candidate->row.driver = forker.as_driver->tool;
      member.candidate->driver_output = forker.as_driver->output;
      member.candidate->is_always_step = forker.as_driver->runs_only_steps;
    }
    observe(start.parent, time, {.rss_bytes = start.parent_rss_bytes});
  }
  members_[process.key] = std::move(member);
}

void StepTracker::note_launcher(Member& member, const std::string& tool, const ToolUse& use) {
  // ccache runs the compiler in a child on a cache miss, and execs it when the call cannot be
  // cached.
  const bool gives_up = std::exchange(member.is_cache, use.is_cache);
  const bool compiles = std::exchange(member.is_under_cache, false) && use.role != Role::kChore &&
                        !use.only_preprocesses;
  for_each_undecided(member.candidate, [&](const CandidatePtr& each) {
    each->uses_cache = (each->uses_cache && !gives_up) || use.is_cache;
    each->has_compiled = each->has_compiled || compiles;
  });
  if (use.sends_work_away && warned_of_.insert(tool).second) {
    rows_.warnings.push_back({fmt::format(
        "{} hands its work to a server or another host, so those steps may lack their CPU and "
        "memory; record where that work runs, or build without it",
        tool)});
  }
}

void StepTracker::take_up(Member& member, ProcessKey key, const ToolUse& use,
                          const CommandEvent& command) {
  if (use.role == Role::kDriver && !member.build->has_driver) {
    member.build =
        std::make_shared<Build>(Build{use.may_change_directory ? "" : command.directory, true});
  } else if (member.build->directory.empty() && use.role != Role::kDriver) {
    member.build->directory = command.directory;
  }
  const bool is_own_program = member.candidate && member.candidate->root == key &&
                              member.candidate->origin == Origin::kOtherProgram;
  if (use.role == Role::kDriver) {
    member.as_driver = use;
    member.build->slots = std::max(member.build->slots, use.slots);
  } else if (use.role == Role::kToolchain) {
    open(member, key, Origin::kToolchain);
  } else if (use.role == Role::kOther && options_.is_one_build && !member.is_first &&
             !is_own_program) {
    open(member, key, Origin::kOtherProgram);
  }
  for_each_undecided(member.candidate,
                     [&](const CandidatePtr& each) { each->consider(use, command.directory); });
}

void StepTracker::begin_exec(const Process& process, Nanos time, const CommandEvent& command) {
  Member& member = members_.at(process.key);
  resize(member, time, 0);
  member.borrowed_bytes = member.peak_bytes = 0;
  member.as_driver.reset();
  member.cpus = command.cpus;
  const bool is_inner = is_within_toolchain(member);
  if (is_inner && !member.is_cache && !member.is_under_cache) {
    return;
  }
  const std::vector<Word> words = masked_words(command.arguments);
  const ToolUse use = read_tool_use(process.exec.tool, words, count_of(command.cpus));
  if (!is_inner) {
    take_up(member, process.key, use, command);
  }
  note_launcher(member, process.exec.tool, use);
  for_each_undecided(member.candidate, [&](const CandidatePtr& each) {
    if (options_.keeps_commands && each->root == process.key && each->command.empty()) {
      each->command = shorten(printable(join_words(words)), kMaxCommandCharacters);
    }
  });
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
      lingering_.push_back(each);
    }
  });
  leave(std::move(member.candidate));
  while (!lingering_.empty() && lingering_.back()->is_closed) {
    lingering_.pop_back();
  }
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
  outside_bytes_ += outside - std::exchange(member.outside_bytes, outside);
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

void StepTracker::leave(CandidatePtr candidate) {
  for (; candidate && !candidate->is_closed && --candidate->live == 0;
       candidate = CandidatePtr(candidate->parent)) {
    close(*candidate);
  }
}

void StepTracker::close(Candidate& candidate) {
  // Processes that outlive this candidate no longer count towards the enclosing ones.
  for_each_undecided(candidate.parent, [&](const CandidatePtr& each) {
    each->rss_bytes -= candidate.is_container ? 0 : candidate.rss_bytes;
  });
  if (candidate.is_step()) {
    deliver(candidate.finish(options_.keeps_commands), candidate.parent.get());
  }
  candidate.is_closed = true;
  candidate.waiting.clear();
}

void StepTracker::make_container(Candidate& candidate) {
  candidate.is_container = true;
  candidate.row.processes = {};
  for (FinishedStep& step : std::exchange(candidate.waiting, {})) {
    deliver(std::move(step), candidate.parent.get());
  }
}

void StepTracker::deliver(FinishedStep step, Candidate* outer) {
  for (; outer != nullptr && !outer->is_closed; outer = outer->parent.get()) {
    const bool is_unknown_driver = outer->origin == Origin::kOtherProgram &&
                                   (step.is_toolchain || outer->waiting.size() >= kMaxWaitingSteps);
    if (!outer->is_container && (!step.row.driver.empty() || is_unknown_driver)) {
      make_container(*outer);
    }
    if (!outer->is_container) {
      if (outer->waiting.size() < kMaxWaitingSteps) {
        outer->waiting.push_back(std::move(step));
      }
      return;
    }
  }
  emit(std::move(step));
}

void StepTracker::emit(FinishedStep step) {
  StepRow& row = step.row;
  row.id = next_id(last_step_);
  for (const std::string& input : step.inputs) {
    if (const auto maker = makers_.find(input); maker != makers_.end()) {
      row.inputs.push_back(maker->second);
    }
  }
  if (options_.is_one_build && !step.output.empty() && makers_.size() < kMaxRememberedOutputs) {
    makers_[step.output] = row.id;
  }
  if (++step.build->steps > (largest_build_ ? largest_build_->steps : 0)) {
    largest_build_ = step.build;
  }
  if (!step.command.empty()) {
    rows_.commands.push_back({row.id, std::move(step.command)});
  }
  rows_.steps.push_back(std::move(row));
}

StepTracker::CandidatePtr StepTracker::candidate_of(ProcessKey process) const {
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
  if (pid != 0 &&
      std::ranges::none_of(members_, [pid](const auto& each) { return each.second.pid == pid; })) {
    servers_.watch(roots_->guard(), pid, process.exec.tool, time);
  }
}

void StepTracker::finish(Nanos time) {
  memory_.flush();
  servers_.update();
  for (const OutsideServer& server : servers_.busy(time)) {
    rows_.warnings.push_back(
        {fmt::format("{} handed work to a server outside the target: {} (pid {})", server.client,
                     server.name, server.pid)});
  }
}

void StepTracker::tend(Nanos time) {
  servers_.update();
  for (; !lingering_.empty(); lingering_.pop_front()) {
    Candidate& candidate = *lingering_.front();
    if (candidate.is_closed || candidate.is_container) {
      continue;
    }
    if (time - candidate.row.end < kLongestLingering) {
      break;
    }
    close(candidate);
    leave(candidate.parent);
  }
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
    if (largest_build_ && largest_build_->slots > 0) {
      rows.push_back({counter::kSlots, largest_build_->slots});
    }
    if (count_of(cpus_) > 0) {
      rows.push_back({counter::kUsableCpus, count_of(cpus_)});
    }
  }
  return rows;
}

}  // namespace phaseprof
