#include "exporters/json_lines/json_lines.h"

#include "analysis/builds/stages.h"
#include "analysis/causes/cause_totals.h"
#include "exporters/encoding/json_writer.h"

namespace phaseprof {
namespace {

std::optional<double> measured_seconds(const Measure& nanoseconds) {
  return nanoseconds ? std::optional(to_seconds(Nanos(*nanoseconds))) : std::nullopt;
}

// Each line says whose it is, so that most queries need no join.
JsonWriter begin_line(const KeptBuild& build, const std::string& host) {
  JsonWriter json;
  json.open('{').field("host", host).field("build", build.id);
  json.field("start_time",
             std::chrono::floor<std::chrono::seconds>(Nanos(build.start_unix_ns)).count());
  json.field("repository", build.label("repository"));
  return json;
}

std::string end_line(JsonWriter& json) {
  return json.close('}').take() + "\n";
}

std::string build_line(const KeptBuild& build, const std::string& host) {
  JsonWriter json = begin_line(build, host);
  json.field("wall_seconds", to_seconds(build.wall))
      .field("cpu_seconds", to_seconds(Nanos(build.cpu_ns)))
      .field("peak_concurrent_rss_bytes", build.peak_rss_bytes)
      .field("driver", build.driver)
      .field("directory", build.directory)
      .field("user", build.user)
      .column("owner_labels", build.owner, &Owner::value_type::first)
      .column("owner_values", build.owner, &Owner::value_type::second)
      .field("outcome", build.outcome())
      .field("exit_status", build.exit_status)
      .field("cut", build.is_cut ? 1 : 0)
      .field("steps", build.steps)
      .field("failed_steps", build.failed_steps)
      .field("cache_hits", build.cache_hits)
      .field("cache_misses", build.cache_misses)
      .field("bound", build.bound)
      .field("toolchains", build.toolchains);
  return end_line(json);
}

std::string step_line(const FinishedBuild& build, const StepRow& step, const std::string& host) {
  JsonWriter json = begin_line(build.entry, host);
  json.field("step", raw(step.id))
      .field("name", step.name)
      .field("source", step.source)
      .field("tool", step.tool)
      .field("kind", kStepKindNames.at(raw(step.kind)))
      .field("stage", step.stage ? kStageNames.at(raw(*step.stage)) : "")
      .field("start_seconds", to_seconds(step.start()))
      .field("wall_seconds", to_seconds(step.wall))
      .field("cpu_seconds", measured_seconds(step.cpu_ns))
      .field("peak_rss_bytes", step.peak_rss_bytes)
      .field("cache", step.cache ? kCacheResultNames.at(raw(*step.cache)) : "")
      .field("failed", has_failed(step, build.recording) ? 1 : 0);
  return end_line(json);
}

}  // namespace

std::map<std::string, std::string> json_lines_of(const FinishedBuild& build,
                                                 const std::string& host) {
  std::map<std::string, std::string> lines = {{"builds", build_line(build.entry, host)}};
  for (const StepRow& step : build.recording.rows().steps) {
    lines["steps"] += step_line(build, step, host);
  }
  for (const CauseRow& cause : build.recording.rows().causes) {
    JsonWriter json = begin_line(build.entry, host);
    json.field("kind", cause_kind_name(cause.kind))
        .field("name", cause.name)
        .field("cpu_seconds", to_seconds(Nanos(cause.cpu_ns)))
        .field("samples", cause.samples)
        .field("steps", cause.steps);
    lines["causes"] += end_line(json);
  }
  return lines;
}

}  // namespace phaseprof
