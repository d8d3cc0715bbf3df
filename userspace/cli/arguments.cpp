#include "cli/arguments.h"

#include <CLI/CLI.hpp>

#include "base/duration.h"
#include "base/error.h"
#include "base/exit_status.h"
#include "base/text.h"
#include "base/version.h"
#include "capture/cpu_timer.h"
#include "cli/messages.h"

namespace phaseprof {
namespace {

// One value each time that it is given, with commas and brackets left alone.
void add_list(CLI::App& app, const std::string& name, const std::string& value_name,
              std::vector<std::string>& values, const std::string& help) {
  app.add_option_function<std::string>(
         name, [&values](const std::string& value) { values.push_back(value); }, help)
      ->trigger_on_parse()
      ->type_name(value_name);
}

void add_filter(CLI::App& app, Filter& filter, TimeRange& range) {
  app.add_option_function<std::string>(
         "--since", [&range](const std::string& text) { range.since = parse_time(text); },
         "Of a state directory: from this long ago, such as 1h, or from 2026-01-31T14:00:00Z")
      ->type_name("TIME");
  app.add_option_function<std::string>(
         "--until", [&range](const std::string& text) { range.until = parse_time(text); },
         "Likewise, up to this time")
      ->type_name("TIME");
  add_list(app, "--tool", "GLOB", filter.tools, "Only this tool; may be repeated");
  add_list(app, "--phase", "GLOB", filter.phases,
           "Only this phase and those in it; may be repeated");
}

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
  app.add_flag("--allocs", markers.allocations,
               "Count allocations too; each costs the target several microseconds");
  app.add_option("--marker-budget", markers.budget, "Detach a marker that fires more often")
      ->type_name("PER_SECOND")
      ->check(CLI::Range(uint64_t{1}, uint64_t{100'000'000}).description(""))
      ->capture_default_str();
  app.add_option("--attach", markers.attach, "How to attach probes")
      ->check(CLI::IsMember({"auto", "tracefs"}))
      ->capture_default_str();
}

CLI::App* add_record(CLI::App& top, RecordArguments& arguments) {
  CLI::App& app =
      *top.add_subcommand("record", "Profile a command, a process, a cgroup or the host");
  app.positionals_at_end();
  app.add_option("command", arguments.command, "Run this and follow all its descendants");
  app.add_option("-p,--pid", arguments.pid, "Follow a running process and its descendants")
      ->type_name("PID")
      ->check(CLI::Range(1, std::numeric_limits<int>::max()).description(""));
  app.add_option("--cgroup", arguments.cgroup, "Follow a v2 cgroup and those under it")
      ->type_name("PATH");
  app.add_flag("-a,--all", arguments.whole_host, "Follow the whole host");
  app.add_option("-o,--output", arguments.output, "The recording")
      ->type_name("FILE")
      ->capture_default_str();
  app.add_option("--folded", arguments.folded, "Also write folded stacks")->type_name("FILE");
  app.add_option("-F,--frequency", arguments.frequency, "Samples a second on each CPU")
      ->type_name("HZ")
      ->check(CLI::Range(1, kMaxFrequency).description(""))
      ->capture_default_str();
  app.add_option_function<std::string>(
         "-d,--duration",
         [&arguments](const std::string& text) { arguments.duration = parse_duration(text); },
         "Stop recording after this long, such as 30s; a command runs on")
      ->type_name("DURATION");
  app.add_flag("-q,--quiet", arguments.quiet, "No progress line and no summary");
  app.add_flag("--as-root", arguments.as_root,
               "Under sudo, run the command and write files as root");
  app.add_option("--debuginfod", arguments.debuginfod,
                 "Fetch missing debug files from these servers")
      ->type_name("URLS");
  app.add_flag("--bpf-stats", arguments.bpf_stats,
               "Count BPF run time in the overhead; slows every BPF program on the host a little");
  add_markers(app, arguments.markers);
  app.footer(R"(Examples:
  sudo phaseprof record --folded out.folded -- make -j8
  sudo phaseprof record -p 4242 -d 30s
  sudo phaseprof record --cgroup system.slice/buildkite-agent.service -d 10m
  sudo phaseprof record --phase mytool:Parser::parse=parse -- ninja

It exits with the command's status, or 125 for a failure of its own.)");
  return &app;
}

CLI::App* add_report(CLI::App& top, ReportArguments& arguments) {
  CLI::App& app = *top.add_subcommand("report", "Show what a recording holds");
  app.add_option("file", arguments.file, "The recording, or the service's state directory")
      ->required();
  app.add_option("view", arguments.view, "What to show")
      ->check(CLI::IsMember({"summary", "phases", "processes", "functions"}))
      ->capture_default_str();
  app.add_option("--format", arguments.format, "bench is Go's benchmark text, for phases")
      ->check(CLI::IsMember({"table", "json", "csv", "bench"}))
      ->capture_default_str();
  app.add_option("--limit", arguments.limit, "Only the first rows")
      ->type_name("N")
      ->check(CLI::Range(0, std::numeric_limits<int>::max()).description(""));
  add_filter(app, arguments.filter, arguments.range);
  app.footer(R"(Examples:
  phaseprof report phaseprof.db phases
  phaseprof report phaseprof.db functions --tool cc1plus --phase parse --limit 20
  phaseprof report phaseprof.db processes --format csv)");
  return &app;
}

CLI::App* add_export(CLI::App& top, ExportArguments& arguments) {
  CLI::App& app = *top.add_subcommand("export", "Write a recording's stacks for another tool");
  app.add_option("file", arguments.file, "The recording, or the service's state directory")
      ->required();
  app.add_option("--format", arguments.format, "svg is a flame graph")
      ->check(CLI::IsMember({"folded", "pprof", "svg"}))
      ->required();
  app.add_option("-o,--output", arguments.output, "Instead of standard output")->type_name("FILE");
  add_filter(app, arguments.filter, arguments.range);
  app.footer(R"(Examples:
  phaseprof export phaseprof.db --format svg -o flame.svg
  phaseprof export phaseprof.db --format pprof --tool clang -o clang.pb.gz)");
  return &app;
}

CLI::App* add_markers_command(CLI::App& top, MarkersArguments& arguments) {
  CLI::App& app = *top.add_subcommand(
      "markers", "List what can be probed in a binary, and the presets that match");
  app.add_option("binary", arguments.binary, "A path, or a program on PATH")->required();
  app.add_option("glob", arguments.glob, "Only the functions that match");
  app.add_option("--format", arguments.format)
      ->check(CLI::IsMember({"table", "json", "csv"}))
      ->capture_default_str();
  app.footer(R"x(Examples:
  phaseprof markers ./mytool 'Parser::*'
  phaseprof markers "$(g++ -print-prog-name=cc1plus)" '*instantiate*')x");
  return &app;
}

void add_serve(CLI::App& top, ServeArguments& arguments) {
  CLI::App& app =
      *top.add_subcommand("serve", "Profile all the time, for Prometheus and for later");
  ConfigSource& source = arguments.source;
  app.add_option("--config", source.path, std::string("Instead of ") + kDefaultConfigPath)
      ->type_name("FILE");
  app.add_option("--listen", source.listen, "Such as 127.0.0.1:19464")
      ->take_last()
      ->type_name("ADDRESS");
  app.add_option("--state-dir", source.state_directory, "For windows and the token")
      ->type_name("DIR");
  app.add_option("--cgroup", source.cgroup, "Follow only this v2 cgroup, not the whole host")
      ->type_name("PATH");
  app.add_option_function<std::string>(
         "--window", [&source](const std::string& text) { source.window = parse_duration(text); },
         "How much time each recording holds")
      ->type_name("DURATION");
  app.add_flag("--check", arguments.check, "Only check the config and its markers");
  app.footer(R"(Examples:
  phaseprof serve --check
  sudo phaseprof serve --cgroup ci.slice --state-dir ./windows --listen :19464

Flags win over the config. SIGHUP reads it again.)");
}

void check(const RecordArguments& arguments) {
  const auto targets = {!arguments.command.empty(), arguments.pid.has_value(),
                        arguments.cgroup.has_value(), arguments.whole_host};
  if (std::ranges::count(targets, true) != 1) {
    throw Error("record needs exactly one target", "give -- COMMAND, -p PID, --cgroup PATH or -a");
  }
  if (arguments.markers.allocations && arguments.command.empty() && !arguments.pid) {
    throw Error("--allocs follows one tree of processes", "use it with a command or -p");
  }
}

void check(const ReportArguments& arguments) {
  if (arguments.format == "bench" && arguments.view != "phases") {
    throw Error("--format bench is for phases", "run phaseprof report FILE phases --format bench");
  }
}

}  // namespace

Invocation parse_arguments(int count, const char* const* words) {
  CLI::App top("Time, memory and whole stacks of unmodified builds, by compiler phase.",
               "phaseprof");
  top.set_version_flag("-V,--version", std::string("phaseprof ") + version());
  top.require_subcommand(0, 1);
  RecordArguments record;
  ReportArguments report;
  ExportArguments exporting;
  MarkersArguments markers;
  // Whatever follows `--` is the command's, word for word; CLI11 would unpack `[a,b]`.
  const std::span all(words, count);
  const bool is_record = count > 1 && std::string_view(all[1]) == "record";
  const auto dashes = is_record ? std::ranges::find(all, std::string_view("--")) : all.end();
  add_record(top, record)->final_callback([&] {
    record.command.assign(dashes - std::ssize(record.command), all.end());
    if (const auto first = record.command.begin(); dashes != all.end() && *first == "--") {
      record.command.erase(first);
    }
    check(record);
  });
  add_report(top, report)->final_callback([&report] { check(report); });
  add_export(top, exporting);
  add_markers_command(top, markers);
  ServeArguments serve;
  add_serve(top, serve);
  top.add_subcommand("doctor", "Check that this machine can record, and say what would be probed");
  top.footer(R"(Examples:
  sudo phaseprof record -- make -j8
  phaseprof report phaseprof.db phases
  phaseprof export phaseprof.db --format svg -o flame.svg)");
  const int bad_usage = is_record ? kStatusOwnFailure : kStatusBadUsage;
  try {
    top.parse(static_cast<int>(dashes - all.begin()), words);
  } catch (const CLI::Success& request) {
    return top.exit(request);
  } catch (const CLI::ParseError& fault) {
    const auto chosen = top.get_subcommands();
    say(printable(fault.what()) + "; see phaseprof " +
        (chosen.empty() ? "" : chosen[0]->get_name() + " ") + "--help");
    return bad_usage;
  } catch (const Error& fault) {
    say(fault.what());
    return bad_usage;
  }
  const std::initializer_list<std::pair<const char*, Invocation>> choices = {
      {"record", record},   {"report", report}, {"export", exporting},
      {"markers", markers}, {"serve", serve},   {"doctor", DoctorArguments()}};
  for (const auto& [name, invocation] : choices) {
    if (top.got_subcommand(name)) {
      return invocation;
    }
  }
  std::cerr << top.help();
  return kStatusBadUsage;
}

}  // namespace phaseprof
