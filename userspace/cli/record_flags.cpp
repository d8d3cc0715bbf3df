#include <fmt/format.h>

#include "base/error.h"
#include "capture/cpu_timer.h"
#include "capture/target.h"
#include "cli/flags.h"

namespace phaseprof {
namespace {

void add_markers(CLI::App& app, MarkerArguments& markers) {
  const std::string marker = "[BINARY:]SYMBOL[=NAME]";
  app.option_defaults()->group("Phases");
  add_list(app, "--phase", marker, markers.spans, "Each call is a phase; phases nest, per thread");
  add_list(app, "--mark", marker, markers.marks,
           "Each call ends the process's phase and starts the next");
  add_list(app, "--end-mark", "[BINARY:]SYMBOL", markers.end_marks,
           "Each call ends the process's phase");
  add_list(app, "--sampled-phase", marker, markers.sampled,
           "No probe: the samples that have the function on their stack");
  add_list(app, "--markers", "FILE.toml", markers.files, "Read markers from a file");
  app.add_flag("--no-presets", markers.no_presets, "Leave out the default presets");
  add_list(app, "--preset", "NAME", markers.presets, "Add one preset");
  add_list(app, "--toolchain", "DIR", markers.toolchains,
           "Find compilers here too, so that their first runs have exact phases");
  app.add_flag("--allocs", markers.allocations,
               "Count allocations too; each costs the target several microseconds");
  app.add_option("--marker-budget", markers.budget, "Detach a marker that fires more often")
      ->type_name("PER_SECOND")
      ->check(at_least(1, 100'000'000))
      ->capture_default_str();
  app.add_option("--attach", markers.attach, "Has no effect, as probes always go through tracefs")
      ->check(CLI::IsMember({"auto", "tracefs"}))
      ->capture_default_str();
}

void add_close_looks(CLI::App& app, RecordArguments& arguments) {
  app.option_defaults()->group("One phase");
  CLI::Option* scope =
      app.add_option("--scope", arguments.scope.phase,
                     "Sample only inside this phase, at 9999 Hz unless -F is given")
          ->type_name("PHASE");
  app.add_option("--scope-dir", arguments.scope_directory, "Write a folded file for each instance")
      ->type_name("DIR")
      ->needs(scope);
  add_parsed(
      app, "--min-duration", "DURATION",
      [&arguments](const std::string& text) {
        arguments.scope.min_duration = parse_duration(text);
      },
      "Keep only the instances that last this long")
      ->needs(scope);

  app.option_defaults()->group("Call trees");
  CallOptions& calls = arguments.calls;
  CLI::Option* probed = add_list(app, "--calls", "[BINARY:]GLOB", arguments.markers.calls,
                                 "Count and time every call of these functions");
  app.add_flag("--instrumented", arguments.instrumented,
               "The same, of code built with -finstrument-functions")
      ->excludes(probed);
  add_list(app, "--exclude", "GLOB", calls.excluded, "Leave these functions out");
  add_metrics(app, arguments.metrics, "What to measure beside wall time");
  app.add_option("--max-depth", calls.max_depth, "Leave out deeper calls; the outermost are at 0")
      ->type_name("N")
      ->check(at_least(0, CallOptions::kDeepest))
      ->capture_default_str();
  app.add_option("--throttle-count", calls.throttle_count,
                 "After each N calls, drop a function that is short; 0 never does")
      ->type_name("N")
      ->check(at_least(0))
      ->capture_default_str();
  add_parsed(
      app, "--throttle-value", "DURATION",
      [&calls](const std::string& text) { calls.throttle_value = parse_duration(text); },
      "A function is short if its mean call takes less than this; 10us by default");
}

void add_watching(CLI::App& app, RecordArguments& arguments) {
  app.option_defaults()->group("Files and waits");
  app.add_flag("--no-files", arguments.no_files,
               "Do not watch which files steps read and write; the graph is then guessed");
  CLI::Option* no_waits =
      app.add_flag("--no-waits", arguments.no_waits, "Do not watch what steps wait for");
  app.add_flag("--off-cpu", arguments.off_cpu,
               "Keep the stacks of waits of 10 ms or more, for export --off-cpu")
      ->excludes(no_waits);
}

}  // namespace

CLI::App& add_record(CLI::App& top, RecordArguments& arguments) {
  CLI::App& app =
      *top.add_subcommand("record", "Profile a command, a process, a cgroup or the host");
  app.positionals_at_end();
  app.add_option("command", arguments.command, "Run this and follow all its descendants");
  app.add_option("-p,--pid", arguments.pid, "Follow a running process and its descendants")
      ->type_name("PID")
      ->check(at_least(1));
  app.add_option("--include", arguments.included,
                 "With a command, also follow a running server that it hands work to")
      ->type_name("PID")
      ->allow_extra_args(false)
      ->check(at_least(1));
  app.add_option("--cgroup", arguments.cgroup, "Follow a v2 cgroup and those under it")
      ->type_name("PATH");
  app.add_flag("-a,--all", arguments.whole_host, "Follow the whole host");
  app.add_option("-o,--output", arguments.output, "The recording")
      ->type_name("FILE")
      ->capture_default_str();
  app.add_option("--folded", arguments.folded, "Also write folded stacks")->type_name("FILE");
  app.add_option("-F,--frequency", arguments.frequency,
                 "Samples a second on each CPU; 99 by default")
      ->type_name("HZ")
      ->check(at_least(1, kMaxFrequency));
  add_parsed(
      app, "-d,--duration", "DURATION",
      [&arguments](const std::string& text) { arguments.duration = parse_duration(text); },
      "Stop recording after this long, such as 30s; a command runs on");
  app.add_flag("-q,--quiet", arguments.quiet, "No progress line and no summary");
  app.add_flag("--as-root", arguments.as_root,
               "Under sudo, run the command and write files as root");
  app.add_option("--debuginfod", arguments.debuginfod,
                 "Fetch missing debug files from these servers")
      ->type_name("URLS");
  app.add_flag("--no-causes", arguments.no_causes,
               "Do not read which headers, templates and functions compilers are working on");
  app.add_flag("--bpf-stats", arguments.bpf_stats,
               "Count BPF run time in the overhead; slows every BPF program on the host a little");
  add_memory_budget(app, arguments.memory_budget);
  add_watching(app, arguments);
  add_markers(app, arguments.markers);
  add_close_looks(app, arguments);
  app.footer(R"(Examples:
  phaseprof record -- make -j8    (without root, on a host that runs the service)
  sudo phaseprof record --folded out.folded -- make -j8
  sudo phaseprof record -p 4242 -d 30s
  sudo phaseprof record --cgroup system.slice/buildkite-agent.service -d 10m
  sudo phaseprof record --phase mytool:Parser::parse=parse -- ninja
  sudo phaseprof record --scope parse --scope-dir scopes -- g++ -O2 -c slow.cpp
  sudo phaseprof record --calls 'SandboxClient::*' -- ./mytool input

It exits with the command's status, or 125 for a failure of its own.)");
  return app;
}

void check(RecordArguments& arguments, const CLI::App& app) {
  const auto targets = {!arguments.command.empty(), arguments.pid.has_value(),
                        arguments.cgroup.has_value(), arguments.whole_host};
  if (std::ranges::count(targets, true) != 1) {
    throw Error("record needs exactly one target", "give -- COMMAND, -p PID, --cgroup PATH or -a");
  }
  if (!arguments.included.empty() && arguments.command.empty()) {
    throw Error("--include adds a server to a command", "give -- COMMAND, or use -p");
  }
  if (arguments.included.size() > Target::kMaxIncluded) {
    throw Error(fmt::format("--include can be given at most {} times", Target::kMaxIncluded),
                "record their cgroup with --cgroup, or the whole host with -a");
  }
  if (arguments.markers.allocations && arguments.command.empty() && !arguments.pid) {
    throw Error("--allocs follows one tree of processes", "use it with a command or -p");
  }
  if (arguments.instrumented && arguments.command.empty()) {
    throw Error("--instrumented preloads a library into a command",
                "give -- COMMAND, or use --calls");
  }
  if (app.count("--scope") > 0 && arguments.scope.phase.empty()) {
    throw Error("--scope is empty", "name a phase");
  }
  for (const char* flag :
       {"--exclude", "--metric", "--max-depth", "--throttle-count", "--throttle-value"}) {
    if (app.count(flag) > 0 && !arguments.instrumented && arguments.markers.calls.empty()) {
      throw Error(std::string(flag) + " is for call trees", "add --calls GLOB or --instrumented");
    }
  }
  if (std::ranges::count(arguments.metrics, kCallMetrics[0]) == 0) {
    arguments.metrics.emplace(arguments.metrics.begin(), kCallMetrics[0]);
  }
}

}  // namespace phaseprof
