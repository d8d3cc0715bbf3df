#include "cli/flags.h"

#include "base/error.h"
#include "base/text.h"

namespace phaseprof {

CLI::Option* add_parsed(CLI::App& app, const std::string& name, const std::string& value_name,
                        const std::function<void(const std::string&)>& take,
                        const std::string& help) {
  return app.add_option_function<std::string>(name, take, help)
      ->trigger_on_parse()
      ->type_name(value_name);
}

CLI::Option* add_list(CLI::App& app, const std::string& name, const std::string& value_name,
                      std::vector<std::string>& values, const std::string& help) {
  return add_parsed(
      app, name, value_name, [&values](const std::string& value) { values.push_back(value); },
      help);
}

CLI::Option* add_metrics(CLI::App& app, std::vector<std::string>& metrics,
                         const std::string& help) {
  const auto take = [&metrics](const std::string& text) {
    for (const std::string_view metric : split(text, ',')) {
      if (std::ranges::count(kCallMetrics, metric) == 0) {
        throw Error("there is no metric '" + printable(metric) + "'",
                    "choose from wall, cpu and peak_rss");
      }
      metrics.emplace_back(metric);
    }
  };
  return add_parsed(app, "--metric", "wall,cpu,peak_rss", take, help);
}

CLI::Option* add_memory_budget(CLI::App& app, Measure& bytes) {
  return add_parsed(
      app, "--mem-budget", "SIZE", [&bytes](const std::string& text) { bytes = parse_size(text); },
      "Advise a -j for this much memory, such as 16G");
}

void add_format(CLI::App& app, std::string& format, const std::vector<std::string>& choices,
                const std::string& help) {
  app.add_option("--format", format, help)
      ->check(CLI::IsMember(choices))
      ->capture_default_str()
      ->required(format.empty());
}

void add_owner(CLI::App& app, Filter& filter) {
  const auto take = [&filter](const std::string& text) {
    if (const size_t equals = text.find('='); equals == 0 || equals == std::string::npos) {
      throw Error("'" + printable(text) + "' is not a label and a glob",
                  "write it like job_id=4711 or 'repository=team/*'");
    }
    filter.owners.push_back(text);
  };
  add_parsed(app, "--owner", "LABEL=GLOB", take,
             "Only the work that has this owner label; may be repeated");
}

void add_build(CLI::App& app, Input& input) {
  app.add_option("--build", input.build, "Of a state directory: one build, by its id or 'last'")
      ->type_name("ID");
  input.warn = say;
}

void add_filter(CLI::App& app, Filter& filter) {
  add_owner(app, filter);
  add_list(app, "--tool", "GLOB", filter.tools, "Only this tool; may be repeated");
  add_list(app, "--phase", "GLOB", filter.phases,
           "Only this phase and those in it; may be repeated");
  add_list(app, "--step", "GLOB", filter.steps,
           "Only the step of this name, source or id; may be repeated");
  add_list(app, "--stage", "STAGE", filter.stages,
           "Only the steps of this stage: configure, build or test; may be repeated");
}

void add_input(CLI::App& app, Input& input) {
  app.add_option("file", input.file, "The recording, or the service's state directory")->required();
  add_parsed(
      app, "--since", "TIME",
      [&input](const std::string& text) { input.range.since = parse_time(text); },
      "Of a state directory: from this long ago, such as 1h, or from 2026-01-31T14:00:00Z");
  add_parsed(
      app, "--until", "TIME",
      [&input](const std::string& text) { input.range.until = parse_time(text); },
      "Likewise, up to this time");
  add_parsed(
      app, "--max-memory", "SIZE",
      [&input](const std::string& text) { input.max_memory_bytes = parse_size(text); },
      "The most to use in reading a state directory; 500 MB by default");
  add_build(app, input);
  add_filter(app, input.filter);
}

}  // namespace phaseprof
