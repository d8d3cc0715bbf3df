// The part of StepTracker that acts on the programs that processes run: it starts the runs of
// drivers, opens candidates, and follows compiles through caches.
#include <fmt/format.h>

#include "base/deadline.h"
#include "files/contents.h"
#include "model/arithmetic.h"
#include "steps/program_reader.h"
#include "steps/running_program.h"
#include "steps/secrets.h"
#include "steps/step_tracker.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxSettingsFileBytes = size_t{8} << 20;

}  // namespace

// For a process that was running before the recording started, or whose fork was lost.
void StepTracker::adopt(Member& member, const Process& process) {
  member.is_first = member.was_running = true;
  member.build = std::make_shared<Build>();
  ToolUse use = read_tool_use(process.exec.tool, {}, 0);
  if (roots_ != nullptr &&
      (use.role == Role::kDriver || matches_any(use.tool, {"java", "sccache"}))) {
    use = read_running_program(roots_->guard(), member.pid, process.exec.tool);
  }
  if (use.role == Role::kDriver) {
    member.build->has_driver = true;
    begin_driver(member, process, use, nullptr);
  } else if (!use.server.empty()) {
    member.cache_side = CacheSide::kServer;
  }
}

Surroundings StepTracker::surroundings_of(const Member& member, const Process& process,
                                          const CommandEvent& command) const {
  const OpenBuild* build = member.membership.open();
  Surroundings surroundings{.directory = command.directory,
                            .environment = command.environment,
                            .cpu_quota = build != nullptr ? build->cpu_quota : options_.cpu_quota,
                            .is_shell_line = is_shell_line(command.arguments),
                            .is_output_captured = command.is_output_captured};
  if (roots_ != nullptr) {
    // The file is opened with the rights of the process, so it cannot make us read another's.
    surroundings.read_file = [roots = roots_, root = command.root, pid = process.row.pid,
                              uid = command.uid, gid = command.gid](const std::string& path) {
      const Fd file = open_as_target({roots->find(root, pid), uid, gid}, path);
      const auto bytes = file ? try_read(file, 0, kMaxSettingsFileBytes) : std::nullopt;
      return bytes ? std::string(bytes->begin(), bytes->end()) : std::string();
    };
  }
  return surroundings;
}

// Finds out what a driver wants from the first program of its child: a step, a test or an answer.
void StepTracker::note_errand(Member& member, const CommandEvent& command,
                              const Surroundings& surroundings, ToolUse& use) {
  DriverRun& driver = *member.candidate->driver;
  if (member.build->directory.empty()) {
    member.build->directory = command.directory;
  }
  member.candidate->errand = driver.note_command(command.arguments, surroundings);
  if (const auto client = latest_clients_.find(driver.row().tool);
      driver.is_server() && client != latest_clients_.end()) {
    driver.take_slots_from(*client->second);
  }
  if (std::optional<std::string> name = driver.find_test(command.arguments)) {
    ToolUse test = test_step(std::move(*name));
    test.tool = std::move(use.tool);
    test.first_words = std::move(use.first_words);
    use = std::move(test);
  }
}

void StepTracker::begin_driver(Member& member, const Process& process, const ToolUse& use,
                               const Surroundings* surroundings) {
  member.as_driver = std::make_shared<DriverRun>(
      DriverRow{.id = next_id(last_driver_), .process_id = process.row.id}, use, surroundings,
      member.driver_above);
  member.driver_start = process.exec.start;
  member.cpu_before_driver_ns = member.cpu_ns.value_or(0);
  if (use.server.empty() && matches_any(use.tool, {"bazel", "gradle"})) {
    latest_clients_[use.tool] = member.as_driver;
  }
}

void StepTracker::end_driver(Member& member, Nanos time, std::optional<int> wait_status) {
  const std::shared_ptr<DriverRun> run = std::exchange(member.as_driver, nullptr);
  DriverRow& row = run->row();
  row.end = time;
  row.wall = time - member.driver_start;
  row.wait_status = wait_status;
  row.cpu_ns = plus(member.cpu_ns, Measure(-member.cpu_before_driver_ns));
  if (const OpenBuild* build = member.membership.open()) {
    row.build_id = build->row.id;
  }
  row.directory = shown_path(*member.build, run->directory());
  collector_.end_driver(*run, member.candidate.get());
}

void StepTracker::take_up(Member& member, const Process& process,
                          const std::shared_ptr<const ToolUse>& started,
                          const Surroundings& surroundings) {
  const ToolUse& use = *started;
  if (!options_.is_one_build && builds_.begin_exec(member.membership, process, use)) {
    member.build = std::make_shared<Build>();
    member.driver_above = nullptr;
  }
  OpenBuild* build = member.membership.open();
  if (build != nullptr) {
    std::ranges::transform(build->cpus, member.cpus, build->cpus.begin(), std::bit_or());
  }
  const bool is_inside_build =
      options_.is_one_build ? !member.is_first : build != nullptr && !member.membership.is_root;
  if (use.role == Role::kDriver && !member.build->has_driver) {
    member.build = std::make_shared<Build>(
        Build{use.habits.may_change_directory ? "" : surroundings.directory, true});
  } else if (member.build->directory.empty() && use.role != Role::kDriver) {
    member.build->directory = surroundings.directory;
  }
  const bool is_own_program = member.candidate && member.candidate->root == process.key &&
                              member.candidate->origin == Candidate::Origin::kOtherProgram;
  const bool is_other = use.role == Role::kOther || use.role == Role::kUtility;
  if (use.role == Role::kDriver && !member.as_driver) {
    begin_driver(member, process, use, &surroundings);
  } else if (use.role == Role::kToolchain) {
    open(member, process.key, Candidate::Origin::kToolchain);
  } else if (is_other && is_inside_build && !is_own_program) {
    open(member, process.key, Candidate::Origin::kOtherProgram);
  }
  for_each_undecided(member.candidate, [&](const CandidatePtr& each) {
    each->consider(started, surroundings.directory);
  });
}

void StepTracker::warn_of_remote_work(const std::string& launcher) {
  if (warned_of_.insert(launcher).second) {
    rows_.warnings.push_back({fmt::format(
        "{} hands its work to a server or another host, so those steps may lack their CPU and "
        "memory; record where that work runs, or build without it",
        launcher)});
  }
}

void StepTracker::note_launcher(Member& member, const ToolUse& use, const std::string& directory) {
  // ccache runs the compiler in a child on a cache miss, and execs it when the call cannot be
  // cached.
  const bool gives_up = std::exchange(member.is_cache, use.is_cache);
  const bool compiles = std::exchange(member.is_under_cache, false) && use.role != Role::kChore &&
                        !use.only_preprocesses;
  for_each_undecided(member.candidate, [&](const CandidatePtr& each) {
    each->uses_cache = (each->uses_cache && !gives_up) || use.is_cache;
    each->has_compiled = each->has_compiled || compiles;
  });
  if (use.remote_launcher == "sccache" && member.candidate) {
    cache_clients_.add(member.candidate, use, directory);
  } else if (!use.remote_launcher.empty() && use.remote_launcher != "sccache") {
    warn_of_remote_work(use.remote_launcher);
  }
}

// Without a server in the target we never see the compiler, and cannot tell a hit from a miss.
void StepTracker::end_cache_client(Member& member) {
  if (std::ranges::none_of(members_, [](const auto& each) {
        return each.second.cache_side == CacheSide::kServer;
      })) {
    for_each_undecided(member.candidate,
                       [](const CandidatePtr& each) { each->uses_cache = false; });
    warn_of_remote_work("sccache");
  }
}

// The server outlives the step that happened to start it, and is no part of that step.
void StepTracker::become_cache_server(Member& member) {
  member.cache_side = CacheSide::kServer;
  member.is_cache = member.is_under_cache = false;
  collector_.leave(std::exchange(member.candidate, nullptr));
  if (!member.membership.is_root) {
    BuildTracker::join(member.membership, nullptr);
  }
}

void StepTracker::join_cache_client(Member& member, const ToolUse& use,
                                    const std::string& directory) {
  member.candidate = cache_clients_.find(use, directory);
  member.cache_side = member.candidate ? CacheSide::kNone : CacheSide::kProbe;
  if (member.candidate) {
    ++member.candidate->live;
    BuildTracker::join(member.membership, member.candidate->open_build);
    member.is_under_cache = true;
    note_launcher(member, use, directory);
  }
}

void StepTracker::begin_exec(const Process& process, Nanos time, const CommandEvent& command) {
  Member& member = members_.at(process.key);
  resize(member, time, 0);
  member.borrowed_bytes = member.peak_bytes = 0;
  member.cpus = command.cpus;
  member.was_running = false;
  // A JVM starts every command through this helper, which then changes to the command's directory.
  if (process.exec.tool == "jspawnhelper") {
    return;
  }
  const bool is_inner = is_within_toolchain(member);
  const bool is_about_cache =
      member.is_cache || member.is_under_cache || process.exec.tool.ends_with("ccache");
  if ((is_inner && !is_about_cache) || member.cache_side == CacheSide::kProbe) {
    return;
  }
  const std::vector<Word> words = masked_words(command.arguments);
  const Surroundings surroundings = surroundings_of(member, process, command);
  const auto started = std::make_shared<ToolUse>(
      read_tool_use(process.exec.tool, words, count_cpus(command.cpus), surroundings));
  ToolUse& use = *started;
  // make runs itself again after it has remade a makefile, and that is still the same run.
  if (member.as_driver && use.tool != member.as_driver->row().tool) {
    end_driver(member, time, std::nullopt);
  }
  if (use.role != Role::kDriver && !use.server.empty()) {
    become_cache_server(member);
    return;
  }
  if (member.cache_side == CacheSide::kServer) {
    join_cache_client(member, use, command.directory);
    return;
  }
  if (std::exchange(member.is_asked, false) && !command.arguments.empty()) {
    note_errand(member, command, surroundings, use);
  }
  if (!is_inner) {
    take_up(member, process, started, surroundings);
  }
  // The probes of a configure script go through the cache too, but the step as a whole does not.
  if (!member.candidate || !member.candidate->use ||
      member.candidate->use->stage == Stage::kBuild) {
    member.is_sccache_client = use.remote_launcher == "sccache" && use.role == Role::kToolchain;
    note_launcher(member, use, command.directory);
  }
  for_each_undecided(member.candidate, [&](const CandidatePtr& each) {
    if (options_.keeps_commands && each->root == process.key && each->command.empty()) {
      each->command = shorten(printable(join_words(words)), kMaxCommandCharacters);
    }
  });
}

}  // namespace phaseprof
