#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <functional>

#include "base/error.h"
#include "base/exit_status.h"
#include "base/sink.h"
#include "base/text.h"
#include "capture/capture.h"
#include "capture/requirements.h"
#include "cli/caller.h"
#include "cli/commands.h"
#include "pipeline/sizes.h"
#include "probes/gate_client.h"
#include "probes/presets.h"
#include "probes/survey.h"
#include "sandbox/sandbox_client.h"

namespace phaseprof {
namespace {

// Goes on in the column of the findings.
constexpr const char* kNextLine = "\n                     ";

class Checks {
 public:
  enum class Need : uint8_t { kRequired, kOptional };

  // `look` says what it found, or throws. Returns whether it passed.
  bool check(std::string_view subject, Need need, const std::function<std::string()>& look) {
    try {
      print("ok", subject, look());
      return true;
    } catch (const Error& error) {
      print(need == Need::kRequired ? "FAIL" : "note", subject, error.what());
      has_failed_ = has_failed_ || need == Need::kRequired;
      return false;
    }
  }

  bool has_failed() const { return has_failed_; }

 private:
  void print(std::string_view verdict, std::string_view subject, const std::string& text) {
    (out_ << fmt::format("{:<5} {:<14} {}\n", verdict, subject, text)).flush();
  }

  Sink out_{STDOUT_FILENO, "standard output"};
  bool has_failed_ = false;
};

// Loads every program and samples this process for a moment.
std::string try_capture(std::optional<Programs>& programs) {
  const Nanos period = std::chrono::milliseconds(10);
  const BufferSizes sizes = buffer_sizes(1, period, false);
  programs.emplace(ProgramOptions{.target = tree_target(getpid()),
                                  .sample_ring_bytes = sizes.sample_ring_bytes,
                                  .event_ring_bytes = sizes.event_ring_bytes,
                                  .busy_ring_bytes = sizes.busy_ring_bytes,
                                  .file_ring_bytes = sizes.file_ring_bytes,
                                  .wait_ring_bytes = sizes.wait_ring_bytes,
                                  .wait_stacks = true,
                                  .markers = true,
                                  .allocations = true,
                                  .progress = true});
  programs->load();
  Capture(*programs, period).finish();
  return fmt::format("BPF programs load, and timers run on {} CPUs at up to {} Hz",
                     online_cpus().size(), max_sample_rate().value_or(0));
}

// Starts the gate, and has it guard our own program.
std::string try_probes(const Programs& programs) {
  const Fd program = open_file(kOwnProgram, O_RDONLY);
  GateClient gate(programs);
  const std::string problem = gate.ask({GateMessage::Kind::kArm}, std::array{program.get()});
  if (!problem.empty() || gate.check_for_death()) {
    throw Error("phases would only be estimated, as " +
                (problem.empty() ? "the process that places probes does not start" : problem));
  }
  return "uprobes in tracefs, placed in each process at its exec through fanotify";
}

std::string try_sandbox() {
  const Fd program = open_file(kOwnProgram, O_RDONLY);
  if (!SandboxClient().describe(program.get())) {
    throw Error("the confined parser does not start, so nothing would have a name",
                "allow seccomp filters, and mount /proc");
  }
  return "binaries are parsed without capabilities, under seccomp";
}

std::string find_cgroups() {
  const std::string mount_point = cgroup_mount_point();
  if (mount_point.empty()) {
    throw Error("no v2 hierarchy is mounted",
                "mount one for --cgroup and for the owner labels of units, containers and pods");
  }
  return "v2 at " + printable(mount_point);
}

std::string find_queue_times() {
  if (!kernel_has_member("sched_entity", "cfs_rq")) {
    throw Error("a woken thread's wait for a CPU counts as part of the wait that it was woken from",
                "boot a kernel built with CONFIG_FAIR_GROUP_SCHED=y");
  }
  return "a wait for a CPU is told apart from other waits";
}

// Says which of those programs phaseprof can read from. Throws if it cannot read one of them.
std::string try_readers(const std::set<std::string>& paths, const SearchPlaces& places,
                        std::string_view loss, const std::string& remedy) {
  std::vector<std::string> lines;
  std::vector<std::string> problems;
  for (const std::string& path : paths) {
    try {
      const std::optional<std::string> problem = survey_reader(path, places);
      if (problem && problem->empty()) {
        lines.push_back(printable(path));
      } else if (problem) {
        problems.push_back(fmt::format("{} {}: {}", printable(path), loss, *problem));
      }
    } catch (const Error&) {
      continue;  // A wrapper script.
    }
  }
  if (!problems.empty()) {
    // These come last, so that the remedy follows one of them.
    lines.insert(lines.end(), problems.begin(), problems.end());
    throw Error(join(lines, kNextLine), remedy);
  }
  return lines.empty() ? "none of the programs that have them was found" : join(lines, kNextLine);
}

std::set<std::string> find_runtimes(const SearchPlaces& places) {
  std::set<std::string> paths = find_programs("python3", places);
  for (const std::string& java : find_programs("java", places)) {
    paths.insert(canonical_path(directory_name(java) + "/../lib/server/libjvm.so"));
  }
  paths.erase("");
  return paths;
}

std::string find_tools(const Preset& preset, const SearchPlaces& places) {
  std::vector<std::string> found;
  for (const std::string& path : find_preset_tools(preset, places)) {
    try {
      if (const size_t count = survey_markers(path, places).size(); count > 0) {
        found.push_back(fmt::format("{} ({} markers)", printable(path), count));
      }
    } catch (const Error&) {
      continue;  // A wrapper script, which the real tool stands behind.
    }
  }
  if (found.empty()) {
    throw Error("no tool with its markers was found", "one that runs is probed on sight");
  }
  return join(found, kNextLine);
}

}  // namespace

int run(const DoctorArguments& /*arguments*/) {
  using Need = Checks::Need;
  Checks checks;
  const bool has_kernel = checks.check("kernel", Need::kRequired, [] {
    require_kernel_types();
    require_own_proc();
    if (!kernel_has_member("task_struct", "sched_info")) {
      throw Error("the kernel does not time waits for a CPU, and the BPF programs need that",
                  "boot one built with CONFIG_SCHEDSTATS=y or CONFIG_TASK_DELAY_ACCT=y");
    }
    return kernel_release() + ", with BTF";
  });
  const bool is_privileged = checks.check("privilege", Need::kRequired, [] {
    require_privilege();
    return "may load BPF programs";
  });
  std::optional<Programs> programs;
  if (has_kernel && is_privileged &&
      checks.check("sampling", Need::kRequired, [&] { return try_capture(programs); })) {
    checks.check("probes", Need::kRequired, [&] { return try_probes(*programs); });
  }
  checks.check("sandbox", Need::kRequired, try_sandbox);
  checks.check("cgroups", Need::kOptional, find_cgroups);
  if (has_kernel) {
    checks.check("waiting", Need::kOptional, find_queue_times);
  }
  const SearchPlaces places = find_caller().places();
  std::set<std::string> tools;
  for (const Preset& preset : select_presets(true, {}).presets) {
    if (!preset.programs.empty()) {
      checks.check("preset " + preset.name, Need::kOptional,
                   [&] { return find_tools(preset, places); });
      tools.merge(find_preset_tools(preset, places));
    }
  }
  checks.check("causes", Need::kOptional, [&] {
    return try_readers(tools, places, "names no headers, templates or functions",
                       "its phases and stacks are still recorded");
  });
  checks.check("runtimes", Need::kOptional, [&] {
    return try_readers(find_runtimes(places), places, "has only native frames",
                       "frames are read from CPython 3.11 to 3.13, and HotSpot 17 and 21");
  });
  return checks.has_failed() ? kStatusFailure : 0;
}

}  // namespace phaseprof
