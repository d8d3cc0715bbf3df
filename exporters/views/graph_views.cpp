#include "exporters/views/graph_views.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "analysis/builds/chain_links.h"
#include "base/error.h"
#include "base/text.h"
#include "exporters/encoding/units.h"
#include "exporters/views/verdict_lines.h"

namespace phaseprof {
namespace {

// In the order of LinkKind.
constexpr std::array<std::string_view, 4> kLinkNames = {"file", "sequence", "inferred", "ordering"};

Fields chain_fields(const ChainLink& link, double chain_seconds) {
  static const StepRow none;
  const StepRow& step = link.step != nullptr ? *link.step : none;
  const std::string_view kind = link.kind ? kLinkNames.at(raw(*link.kind)) : "";
  const std::string_view file = link.file != nullptr ? std::string_view(link.file->path) : "";
  return {
      {{"id", "ID"}, int64_t{raw(step.id)}},
      {{"name"}, step.name},
      {{"start_seconds", "START"}, to_seconds(step.start())},
      {{"wall_seconds", "WALL"}, to_seconds(step.wall)},
      {{"chain_seconds"}, link.seconds},
      {{"chain_percent", "% OF CHAIN"}, chain_seconds > 0 ? 100 * link.seconds / chain_seconds : 0},
      {{"delay_seconds", "DELAY"}, std::max(to_seconds(step.start() - link.ready), 0.0)},
      {{"delayed_by", "DELAYED BY"},
       text_or_unknown(link.delay ? kDelayNames.at(raw(*link.delay)) : "")},
      {{"link"}, text_or_unknown(kind)},
      {{"file"}, text_or_unknown(file)},
      {{"", "STEP"}, Verbatim{step.name}},
      {{"", "READS"},
       Verbatim{!file.empty()  ? std::string(base_name(file))
                : kind.empty() ? "-"
                               : fmt::format("({})", kind)}}};
}

Fields stage_fields(const StageTotal& total) {
  return {{{"stage", "STAGE"}, std::string(kStageNames.at(raw(total.stage)))},
          {{"wall_seconds", "WALL"}, to_seconds(total.wall)},
          {{"cpu_seconds", "CPU"}, to_seconds(Nanos(total.cpu_ns))},
          {{"steps", "STEPS"}, total.steps},
          {{"failed_steps", "FAILED"}, total.failed_steps},
          {{"processes", "PROCESSES"}, total.processes}};
}

void write_prediction_json(const Prediction& prediction, Sink& out) {
  using Json = nlohmann::ordered_json;
  Json chain = Json::array();
  for (const StepRow* step : prediction.chain) {
    chain.push_back(step->name);
  }
  const Json object = {{"wall_seconds", prediction.result.wall_seconds},
                       {"cpu_seconds", prediction.result.cpu_seconds},
                       {"peak_concurrent_rss_bytes", prediction.result.peak_rss_bytes},
                       {"steps", prediction.result.steps},
                       {"chain", chain},
                       {"chain_seconds", prediction.chain_seconds},
                       {"chain_inferred", prediction.is_chain_inferred},
                       {"slots", prediction.jobs ? Json(*prediction.jobs) : Json()},
                       {"usable_cpus", prediction.cores},
                       {"recorded_wall_seconds", prediction.recorded_wall_seconds},
                       {"warnings", prediction.caveats}};
  out << object.dump(2) << "\n";
}

}  // namespace

Table chain_view(const Selection& selection) {
  const Selection whole(selection.recording());
  const std::optional<BuildRows> build = build_rows_of(whole);
  if (!build) {
    throw Error("only the recording of one build has a critical path",
                "make one with phaseprof record -- COMMAND");
  }
  std::vector<ChainLink> links = find_chain_links(*build);
  double seconds = 0;
  for (const ChainLink& link : links) {
    seconds += link.seconds;
  }
  const absl::flat_hash_set<const StepRow*> chosen(selection.steps().begin(),
                                                   selection.steps().end());
  std::erase_if(links, [&chosen](const ChainLink& link) { return !chosen.contains(link.step); });
  Table table =
      tabulate(links, [seconds](const ChainLink& link) { return chain_fields(link, seconds); });
  table.notes.push_back(fmt::format(
      "The chain takes {} of the build's {}. A delay is the time from when the step before allowed "
      "a step to start until it did.",
      seconds_text(seconds), seconds_text(to_seconds(build->wall()))));
  if (!build->has_graph()) {
    table.notes.emplace_back("The steps' files were not measured, so the chain is inferred.");
  } else if (std::ranges::any_of(build->steps,
                                 [](const StepRow* step) { return may_lack_reads(*step); })) {
    table.notes.emplace_back("Some reads were missed, so the real chain may be longer.");
  }
  return table;
}

Table stages_view(const StageTotals& stages) {
  std::vector<StageTotal> seen;
  std::ranges::copy_if(stages, std::back_inserter(seen),
                       [](const StageTotal& total) { return total.steps > 0; });
  Table table = tabulate(seen, stage_fields);
  table.notes.push_back(
      seen.empty() ? "Stages were not measured: the recording has no steps, or is an older one."
                   : fmt::format("To open a stage, give --stage {} to a view such as steps, "
                                 "processes or phases.",
                                 kStageNames.at(raw(seen.front().stage))));
  return table;
}

void write_prediction(const Prediction& prediction, TableFormat format, Sink& out) {
  if (format == TableFormat::kJson) {
    write_prediction_json(prediction, out);
    return;
  }
  const auto line = [&out](std::string_view heading, const std::string& text) {
    out << fmt::format("{:<12} {}\n", heading, text);
  };
  const ReplayResult& result = prediction.result;
  line("Time",
       fmt::format("{} wall ({} in the recording), {} of CPU", seconds_text(result.wall_seconds),
                   seconds_text(prediction.recorded_wall_seconds),
                   seconds_text(result.cpu_seconds)));
  line("Steps", fmt::format("{},{} on {} core{}", result.steps,
                            prediction.jobs ? fmt::format(" at -j{}", *prediction.jobs) : "",
                            prediction.cores, prediction.cores == 1 ? "" : "s"));
  line("Peak memory", "at most " + bytes_text(static_cast<double>(result.peak_rss_bytes)));
  line("Chain",
       fmt::format("{}{}: {}", seconds_text(prediction.chain_seconds),
                   prediction.is_chain_inferred ? ", inferred" : "", chain_text(prediction.chain)));
  for (const std::string& caveat : prediction.caveats) {
    line("Warning", caveat);
  }
}

}  // namespace phaseprof
