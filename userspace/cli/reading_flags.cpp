// The subcommands that read recordings.
#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/flags.h"
#include "exporters/views/steps_view.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxWindows = 1000;

void add_view_flags(CLI::App& app, ReportArguments& arguments) {
  app.option_defaults()->group("summary");
  add_memory_budget(app, arguments.memory_budget);
  app.option_defaults()->group("steps");
  app.add_option("--sort", arguments.order, "start and name ascend; the others descend")
      ->check(CLI::IsMember(std::vector<std::string>(kStepOrders.begin(), kStepOrders.end())))
      ->capture_default_str();
  app.option_defaults()->group("trend");
  app.add_option("--by", arguments.by, "An owner label, or directory, user or driver")
      ->type_name("LABEL")
      ->capture_default_str();
  add_parsed(
      app, "--every", "DURATION",
      [&arguments](const std::string& text) { arguments.every = parse_duration(text); },
      "A row for each period of this length; 1d by default");
  app.option_defaults()->group("calls");
  CallsOptions& calls = arguments.calls;
  add_metrics(app, calls.metrics, "Instead of those given when recording");
  add_list(app, "--exclude", "GLOB", calls.tree.excluded, "Leave these functions out");
  app.add_option("--max-depth", calls.tree.max_depth, "Leave out deeper calls")
      ->type_name("N")
      ->check(at_least(0));
  app.add_flag("--flat", calls.tree.is_flat, "A row for each function, whoever called it");
  app.add_option("--label-width", calls.label_width, "Cut longer labels")
      ->type_name("N")
      ->check(at_least(8))
      ->capture_default_str();
  app.option_defaults()->group("utilization");
  const auto take_windows = [&arguments](const std::string& text) {
    for (const std::string_view window : split(text, ',')) {
      arguments.windows.push_back(window == "0" ? Nanos() : parse_duration(window));
    }
    if (arguments.windows.empty() || arguments.windows.size() > kMaxWindows) {
      throw Error(fmt::format("--windows takes 1 to {} lengths", kMaxWindows),
                  "write it like 1ms,1s");
    }
  };
  add_parsed(app, "--windows", "DURATION,...", take_windows,
             "The window lengths; powers of ten by default");
  const auto take_pauses = [&arguments](const std::string& text) {
    const std::vector<std::string_view> names = split(text, ',');
    arguments.pauses.insert(arguments.pauses.end(), names.begin(), names.end());
  };
  CLI::Option* pauses = add_parsed(app, "--pauses", "PHASE,...", take_pauses,
                                   "Measure the time outside these phases, instead of busy cores");
  app.add_flag("--per-thread", arguments.per_thread,
               "Show the thread that pauses most, instead of all cores")
      ->needs(pauses);
}

// The group of a flag that only one view has is that view's name.
void check(const ReportArguments& arguments, const CLI::App& app) {
  const auto require_view = [&arguments](const std::string& flag, const std::string& view) {
    // The summary is the default view, and advice takes the summary's memory budget too.
    const bool is_implied =
        view == "summary" && (arguments.view.empty() || arguments.view == "advice");
    if (arguments.view != view && !is_implied) {
      throw Error(fmt::format("{} is for {}", flag, view),
                  fmt::format("run phaseprof report FILE {} {}", view, flag));
    }
  };
  for (const CLI::Option* option : app.get_options()) {
    if (option->count() > 0 && option->get_group() != "Options") {
      require_view(option->get_name(), option->get_group());
    }
  }
  if (arguments.format == "bench" || arguments.format == "folded" || arguments.format == "trace") {
    require_view("--format " + arguments.format, arguments.format == "bench" ? "phases" : "calls");
  }
}

double parse_percent(std::string_view text) {
  text.remove_suffix(text.ends_with('%') ? 1 : 0);
  double percent = 0;
  if (!CLI::detail::lexical_cast(std::string(text), percent) || !(percent >= 0)) {
    throw Error("'" + printable(text) + "' is not a percentage", "write it like 5 or 2.5%");
  }
  return percent;
}

Speedup parse_speedup(const std::string& text) {
  constexpr double kMostFactor = 1e6;
  const size_t equals = text.rfind('=');
  double factor = 0;
  if (equals == 0 || equals == std::string::npos ||
      !CLI::detail::lexical_cast(text.substr(equals + 1), factor) ||
      !(factor >= 1 / kMostFactor && factor <= kMostFactor)) {
    throw Error("'" + printable(text) + "' is not a step and a factor",
                "write it like '*/parser.o=2', with a factor from 0.000001 to 1000000");
  }
  return {text.substr(0, equals), factor};
}

}  // namespace

void add_report(CLI::App& top, ReportArguments& arguments) {
  CLI::App& app = *top.add_subcommand("report", "Show what a recording holds");
  add_input(app, arguments.input);
  app.add_option("view", arguments.view, "What to show; the summary by default")
      ->check(CLI::IsMember(view_names()));
  add_format(app, arguments.format,
             {"table", "json", "csv", "markdown", "bench", "folded", "trace"},
             "bench is Go's benchmark text, for phases; folded and trace are for calls");
  app.add_option("--limit", arguments.limit, "Only the first rows")
      ->type_name("N")
      ->check(at_least(0));
  add_view_flags(app, arguments);
  app.final_callback([&arguments, &app] { check(arguments, app); });
  app.footer(R"(Examples:
  phaseprof report phaseprof.db advice
  phaseprof report phaseprof.db chain
  phaseprof report phaseprof.db headers --limit 20
  phaseprof report phaseprof.db steps --sort memory --limit 10
  phaseprof report phaseprof.db functions --step '*/parser.o' --phase parse --limit 20
  phaseprof report phaseprof.db utilization --windows 100ms,1s,10s
  phaseprof report phaseprof.db processes --format csv
  phaseprof report /var/lib/phaseprof builds --since 1d
  phaseprof report /var/lib/phaseprof --build last --owner job_id=4711
  phaseprof report /var/lib/phaseprof trend --by repository)");
}

void add_export(CLI::App& top, ExportArguments& arguments) {
  CLI::App& app = *top.add_subcommand("export", "Write a recording for another tool");
  add_input(app, arguments.input);
  add_format(app, arguments.format, {"folded", "pprof", "svg", "trace", "html", "db"},
             "svg is a flame graph, trace is for Perfetto, html is the page of view, and db is a "
             "recording");
  app.add_option("-o,--output", arguments.output, "Instead of standard output")->type_name("FILE");
  CLI::Option* causes = app.add_flag(
      "--causes", arguments.causes,
      "Stacks of your headers, templates and functions, in place of the compiler's code");
  app.add_flag("--off-cpu", arguments.off_cpu,
               "Stacks of long waits, in microseconds; they need record --off-cpu")
      ->excludes(causes);
  app.final_callback([&arguments] {
    if ((arguments.causes || arguments.off_cpu) &&
        (arguments.format == "trace" || arguments.format == "html" || arguments.format == "db")) {
      throw Error(fmt::format("{} is not for --format {}",
                              arguments.causes ? "--causes" : "--off-cpu", arguments.format),
                  "choose folded, svg or pprof");
    }
  });
  app.footer(R"(Examples:
  phaseprof export phaseprof.db --causes --format svg -o causes.svg
  phaseprof export phaseprof.db --format html -o build.html
  phaseprof export phaseprof.db --format pprof --tool clang -o clang.pb.gz
  phaseprof export /var/lib/phaseprof --build last --format db -o build.db)");
}

void add_whatif(CLI::App& top, WhatIfArguments& arguments) {
  CLI::App& app = *top.add_subcommand("whatif", "Predict a build's time and memory after a change");
  WhatIf& question = arguments.question;
  app.add_option("file", arguments.input.file, "The recording of one build, or a state directory")
      ->required();
  add_build(app, arguments.input);
  add_owner(app, arguments.input.filter);
  app.add_option("-j,--jobs", question.jobs, "With this many job slots")
      ->type_name("N")
      ->check(at_least(1));
  app.add_option("--cores", question.cores, "On this many cores")
      ->type_name("N")
      ->check(at_least(1));
  add_parsed(
      app, "--faster", "STEP-GLOB=FACTOR",
      [&question](const std::string& text) { question.speedups.push_back(parse_speedup(text)); },
      "With these steps this many times as fast; may be repeated");
  app.add_flag("--no-ordering", question.drops_ordering,
               "With each step waiting only for the files that it reads, and for a slot");
  add_list(app, "--touch", "FILE", question.touched,
           "Only what runs again when this file changes; may be repeated");
  add_format(app, arguments.format, {"table", "json"});
  app.footer(R"(Examples:
  phaseprof whatif phaseprof.db --jobs 16 --cores 16
  phaseprof whatif phaseprof.db --faster '*/parser.o=2' --no-ordering
  phaseprof whatif phaseprof.db --touch src/config.h --format json)");
}

void add_annotate(CLI::App& top, AnnotateArguments& arguments) {
  CLI::App& app =
      *top.add_subcommand("annotate", "Show a function's instructions with their samples");
  add_input(app, arguments.input);
  app.add_option("function", arguments.function, "[BINARY:]NAME, with or without its parameters")
      ->required();
  add_format(app, arguments.format, {"table", "json", "csv"});
  app.footer(R"(Examples:
  phaseprof annotate phaseprof.db ggc_internal_alloc
  phaseprof annotate phaseprof.db 'mytool:Parser::next(int)' --format json)");
}

void add_diff(CLI::App& top, DiffArguments& arguments) {
  CLI::App& app = *top.add_subcommand("diff", "Say what changed between two builds");
  app.add_option("base", arguments.base,
                 "A recording, a directory of several of one build, or a state directory")
      ->required();
  app.add_option("new", arguments.now, "Likewise; leave it out if both builds are in the base");
  add_list(app, "--build", "ID", arguments.builds,
           "A build of a state directory, by its id or 'last'; give one for each such side");
  app.final_callback([&arguments] {
    if (arguments.now.empty() && arguments.builds.size() != 2) {
      throw Error("diff needs two builds",
                  "give two recordings, or a state directory with --build A --build B");
    }
  });
  add_parsed(
      app, "--fail-above", "PERCENT",
      [&arguments](const std::string& text) { arguments.fail_above = parse_percent(text); },
      "Exit with 1 if CPU or peak memory, in all or of a step, grew by more, beyond the noise");
  Floors& floors = arguments.floors;
  add_parsed(
      app, "--cpu-floor", "DURATION",
      [&floors](const std::string& text) { floors.cpu_seconds = to_seconds(parse_duration(text)); },
      "Ignore smaller changes of CPU; 50ms by default");
  add_parsed(
      app, "--memory-floor", "SIZE",
      [&floors](const std::string& text) {
        floors.memory_bytes = static_cast<double>(parse_size(text));
      },
      "Likewise for memory; 8M by default");
  add_format(app, arguments.format, {"table", "json", "markdown", "html"},
             "html is the web page, with the builds side by side");
  app.add_option("--limit", arguments.limit, "Rows in each list, except in JSON")
      ->type_name("N")
      ->check(at_least(0))
      ->capture_default_str();
  app.add_option("--svg", arguments.flame_graph, "Also write a differential flame graph")
      ->type_name("FILE");
  add_filter(app, arguments.filter);
  app.footer(R"(Examples:
  phaseprof diff gcc.db clang.db
  phaseprof diff main/ branch/ --fail-above 5 --format markdown
  phaseprof diff /var/lib/phaseprof --build 20260131-140000-9f3c2a --build last)");
}

void add_view(CLI::App& top, ViewArguments& arguments) {
  CLI::App& app = *top.add_subcommand("view", "Look at a recording in a browser");
  add_input(app, arguments.input);
  app.add_option("--listen", arguments.listen, "On loopback; port 0 is any free one")
      ->type_name("ADDRESS")
      ->capture_default_str();
  app.footer(R"(Examples:
  phaseprof view phaseprof.db
  phaseprof view /var/lib/phaseprof --since 30m --listen 127.0.0.1:8080)");
}

}  // namespace phaseprof
