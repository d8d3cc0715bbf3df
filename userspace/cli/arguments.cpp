#include "cli/arguments.h"

#include "base/error.h"
#include "base/exit_status.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/flags.h"
#include "cli/messages.h"
#include "socket/protocol.h"

namespace phaseprof {
namespace {

CLI::App* add_markers_command(CLI::App& top, MarkersArguments& arguments) {
  CLI::App& app = *top.add_subcommand(
      "markers", "List what can be probed in a binary, and the presets that match");
  app.add_option("binary", arguments.binary, "A path, or a program on PATH")->required();
  app.add_option("glob", arguments.glob, "Only the functions that match");
  add_format(app, arguments.format, {"table", "json", "csv"});
  app.footer(R"x(Examples:
  phaseprof markers ./mytool 'SandboxClient::*'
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
  add_parsed(
      app, "--window", "DURATION",
      [&source](const std::string& text) { source.window = parse_duration(text); },
      "How much time each recording holds");
  app.add_option("--socket", arguments.socket,
                 std::string("Record for users without root, who look for ") + kDefaultSocketPath)
      ->type_name("FILE");
  app.add_flag("--check", arguments.check, "Only check the config and its markers");
  app.footer(R"(Examples:
  phaseprof serve --check
  sudo phaseprof serve --cgroup ci.slice --state-dir ./windows --listen :19464

Flags win over the config. SIGHUP reads it again.)");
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
  CLI::App& record_app = add_record(top, record);
  record_app.final_callback([&] {
    record.command.assign(dashes - std::ssize(record.command), all.end());
    if (const auto first = record.command.begin(); dashes != all.end() && *first == "--") {
      record.command.erase(first);
    }
    check(record, record_app);
  });
  add_report(top, report);
  add_export(top, exporting);
  WhatIfArguments whatif;
  add_whatif(top, whatif);
  AnnotateArguments annotate;
  add_annotate(top, annotate);
  DiffArguments diff;
  add_diff(top, diff);
  ViewArguments view;
  add_view(top, view);
  add_markers_command(top, markers);
  ServeArguments serve;
  add_serve(top, serve);
  top.add_subcommand("doctor", "Check that this machine can record, and say what would be probed");
  top.footer(R"(Examples:
  sudo phaseprof record -- make -j8
  phaseprof report phaseprof.db steps --limit 20
  phaseprof view phaseprof.db
  phaseprof diff before.db after.db)");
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
      {"record", record},     {"report", report}, {"export", exporting},
      {"annotate", annotate}, {"diff", diff},     {"view", view},
      {"markers", markers},   {"serve", serve},   {"doctor", DoctorArguments()},
      {"whatif", whatif}};
  for (const auto& [name, invocation] : choices) {
    if (top.got_subcommand(name)) {
      return invocation;
    }
  }
  std::cerr << top.help();
  return kStatusBadUsage;
}

}  // namespace phaseprof
