#include "exporters/views/detail_views.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "analysis/stacks/scopes.h"
#include "base/error.h"
#include "base/text.h"
#include "exporters/encoding/json_writer.h"
#include "model/keys.h"

namespace phaseprof {
namespace {

constexpr size_t kWorstInText = 3;

Fields scope_fields(const Scope& scope) {
  static const PhaseRow none;
  const PhaseRow& phase = scope.phase != nullptr ? *scope.phase : none;
  return {{{"id", "ID"}, int64_t{raw(phase.id)}},
          {{"phase", "PHASE"}, phase.name},
          {{"tool", "TOOL"}, std::string(scope.tool)},
          {{"pid", "PID"}, int64_t{scope.pid}},
          {{"tid", "TID"}, int64_t{scope.tid}},
          {{"start_seconds", "START"}, to_seconds(phase.start)},
          {{"wall_seconds", "WALL"}, to_seconds(phase.end - phase.start)},
          {{"cpu_seconds", "CPU"}, seconds_of(phase.used.cpu_ns)},
          {{"samples", "SAMPLES"}, scope.samples},
          {{"ending", "ENDING"}, std::string(kPhaseEndingNames.at(raw(phase.ending)))}};
}

// Lays JSON out as a table's rows are, with a space after each colon and comma. Its strings must
// have neither. nlohmann::json would not do here, as it prints 0.490879335 as 0.49087933500000003.
Verbatim json_cell(JsonWriter& json) {
  return {absl::StrReplaceAll(json.take(), {{",", ", "}, {":", ": "}})};
}

Fields point_fields(const UtilizationPoint& point) {
  const auto percent = [](double share) { return fmt::format("{:.1f}%", 100 * share); };
  JsonWriter quantiles;
  quantiles.open('{');
  for (size_t at = 0; at < point.quantiles.size(); ++at) {
    quantiles.field(fmt::to_string(kUtilizationQuantiles[at]), point.quantiles[at]);
  }
  JsonWriter worst;
  worst.open('[');
  std::vector<std::string> starts;
  for (const auto& [start, utilization] : point.worst) {
    worst.open('{').field("start_seconds", to_seconds(start));
    worst.field("utilization", utilization).close('}');
    if (starts.size() < kWorstInText) {
      starts.push_back(fmt::format("{:.4f} s", to_seconds(start)));
    }
  }
  return {{{"window_seconds", "WINDOW"}, to_seconds(point.window)},
          {{"minimum"}, point.minimum},
          {{"quantiles"}, json_cell(quantiles.close('}'))},
          {{"worst"}, json_cell(worst.close(']'))},
          {{"", "MINIMUM", true}, percent(point.minimum)},
          {{"", "WORST 0.1%", true}, percent(point.quantiles[0])},
          {{"", "WORST 1%", true}, percent(point.quantiles[1])},
          {{"", "WORST 5%", true}, percent(point.quantiles[2])},
          {{"", "WORST WINDOWS START AT"}, join(starts, ", ")}};
}

}  // namespace

Table scopes_view(const Selection& selection) {
  const Recording& recording = selection.recording();
  if (recording.fact(fact::kScope).empty()) {
    throw Error("the recording has no scopes", "record with --scope PHASE");
  }
  Table table = tabulate(scopes_of(selection), scope_fields);
  for (const WarningRow& warning : recording.rows().warnings) {
    table.notes.push_back("warning: " + warning.text);
  }
  if (const Measure times = recording.counter(std::string(counter::kDegraded) + "throttles");
      times > 0) {
    table.notes.push_back(fmt::format(
        "The kernel throttled sampling {} times, so samples are missing; lower -F.", *times));
  }
  return table;
}

Table annotation_view(const HotFunction& function,
                      const std::vector<AnnotatedInstruction>& instructions) {
  const bool has_lines =
      std::ranges::any_of(instructions, [](const auto& each) { return !each.source.empty(); });
  std::string last_place;
  Table table = tabulate(instructions, [&](const AnnotatedInstruction& each) {
    const double percent =
        100 * static_cast<double>(each.samples) / static_cast<double>(function.total);
    const std::string place =
        each.source.empty() ? ""
                            : fmt::format("{}:{}", base_name(each.source), each.line.value_or(0));
    return Fields{
        {{"address"}, static_cast<int64_t>(each.address)},
        {{"instruction"}, each.text},
        {{"samples"}, each.samples},
        {{"percent"}, percent},
        {{"file"}, text_or_unknown(each.source)},
        {{"line"}, cell_of(each.line)},
        {{"", "%", true}, each.samples > 0 ? fmt::format("{:.1f}", percent) : ""},
        {{"", "SAMPLES", true}, each.samples > 0 ? fmt::to_string(each.samples) : ""},
        {{"", "ADDRESS", true}, fmt::format("{:x}", each.address)},
        {{"", "INSTRUCTION"}, each.text},
        {{"", has_lines ? "SOURCE" : ""}, std::exchange(last_place, place) == place ? "" : place}};
  });
  table.notes = {fmt::format(
      "{} in {}: {} samples. A sample often falls just after the instruction that took the time.",
      function.signature, function.binary, function.total)};
  return table;
}

Table utilization_view(const std::vector<UtilizationPoint>& curve) {
  return tabulate(curve, point_fields);
}

}  // namespace phaseprof
