#include "exporters/views/steps_view.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/builds/chain_links.h"
#include "base/exit_status.h"
#include "base/text.h"
#include "exporters/encoding/units.h"
#include "exporters/views/views.h"
#include "model/arithmetic.h"

namespace phaseprof {
namespace {

// In the order of kCategories.
constexpr std::array<std::string_view, kCategories.size()> kCategoryKeys = {
    "preprocess_cpu_seconds", "frontend_cpu_seconds", "optimize_cpu_seconds",
    "codegen_cpu_seconds",    "assemble_cpu_seconds", "link_cpu_seconds",
    "lto_cpu_seconds",        "gc_cpu_seconds",       "other_cpu_seconds"};

struct Item {
  const StepRow* step = nullptr;
  std::string_view command;
  std::span<const uint32_t> needs;
  std::optional<double> slack_seconds;
};

Measure waiting_of(const StepRow& step) {
  return plus(step.runqueue_ns, step.blocked_ns);
}

// With the waits for anything but a core or the disk, which waiting_of() has.
Measure all_waiting_of(const StepRow& step) {
  Measure sum = waiting_of(step);
  for (size_t at = 0; at < step.wait_ns.size(); ++at) {
    sum = at != raw(WaitReason::kDisk) ? plus(sum, step.wait_ns[at].value_or(0)) : sum;
  }
  return sum;
}

Cell waits_object(const Waits& waits) {
  std::vector<std::string> pieces;
  pieces.reserve(waits.size());
  for (size_t at = 0; at < waits.size(); ++at) {
    pieces.push_back(
        fmt::format("\"{}\": {}", kWaitReasonNames[at], json_of(seconds_of(waits[at]))));
  }
  return std::ranges::max(waits) ? Cell(Verbatim{"{" + join(pieces, ", ") + "}"}) : Cell();
}

// The longest of its waits, if that took a tenth of its time.
Cell main_wait_text(const StepRow& step) {
  const auto longest = std::ranges::max_element(step.wait_ns);
  if (*longest <= step.wall.count() / 10) {
    return {};
  }
  return fmt::format("{} {}", kWaitReasonNames.at(longest - step.wait_ns.begin()),
                     seconds_text(to_seconds(Nanos(**longest))));
}

void put_in_order(std::vector<const StepRow*>& steps, std::string_view order) {
  if (order == "name") {
    std::ranges::stable_sort(steps, {}, &StepRow::name);
  } else if (order == "cpu") {
    std::ranges::stable_sort(steps, std::greater(), &StepRow::cpu_ns);
  } else if (order == "memory") {
    std::ranges::stable_sort(steps, std::greater(), &StepRow::peak_rss_bytes);
  } else if (order == "wait") {
    std::ranges::stable_sort(steps, std::greater(),
                             [](const StepRow* step) { return all_waiting_of(*step); });
  } else if (order == "wall") {
    std::ranges::stable_sort(steps, std::greater(), &StepRow::wall);
  }
}

Fields step_fields(const Item& item) {
  static const StepRow none;
  const StepRow& step = item.step != nullptr ? *item.step : none;
  const auto status = [&step] {
    return step.wait_status ? Cell(int64_t{shell_status(*step.wait_status)}) : Cell();
  };
  Fields fields = {
      {{"id", "ID"}, int64_t{raw(step.id)}},
      {{"name"}, step.name},
      {{"source"}, text_or_unknown(step.source)},
      {{"start_seconds", "START"}, to_seconds(step.start())},
      {{"wall_seconds", "WALL"}, to_seconds(step.wall)},
      {{"cpu_seconds", "CPU"}, seconds_of(step.cpu_ns)},
      {{"waiting_seconds", "WAITING"}, seconds_of(waiting_of(step))},
      {{"", "WAITS FOR"}, main_wait_text(step)},
      {{"", "SLACK", true}, item.slack_seconds ? Cell(seconds_text(*item.slack_seconds)) : Cell()},
      {{"runqueue_seconds"}, seconds_of(step.runqueue_ns)},
      {{"io_wait_seconds"}, seconds_of(step.blocked_ns)},
      {{"peak_rss_bytes", "PEAK RSS"}, step.peak_rss_bytes},
      {{"cache", "CACHE"},
       text_or_unknown(step.cache ? kCacheResultNames.at(raw(*step.cache)) : "")},
      {{"exit_status"}, status()},
      {{"oom_killed"}, step.oom_killed},
      {{"", "STATUS", true}, step.oom_killed ? Cell("OOM kill") : status()},
      {{"tool", "TOOL"}, step.tool},
      {{"", "STEP"}, Verbatim{step.name}},
      {{"kind"}, std::string(kStepKindNames.at(raw(step.kind)))},
      {{"driver"}, text_or_unknown(step.driver)},
      {{"processes"}, std::ssize(step.processes)},
      {{"owner"}, text_or_unknown(owner_text(step.owner))},
      {{"command"}, text_or_unknown(item.command)}};
  for (size_t at = 0; at < kCategoryKeys.size(); ++at) {
    fields.emplace_back(Column{kCategoryKeys[at]}, to_seconds(Nanos(step.cpu_by_category[at])));
  }
  fields.insert(fields.end(),
                {{{"stage"}, text_or_unknown(step.stage ? kStageNames.at(raw(*step.stage)) : "")},
                 {{"needs"},
                  step.files_read ? Cell(Verbatim{fmt::format("[{}]", fmt::join(item.needs, ", "))})
                                  : Cell()},
                 {{"slack_seconds"}, cell_of(item.slack_seconds)},
                 {{"wait_seconds"}, waits_object(step.wait_ns)},
                 {{"files_read"}, cell_of(step.files_read)},
                 {{"missed_reads"}, text_or_unknown(step.missed_reads.value_or(""))}});
  return fields;
}

}  // namespace

Table steps_view(const Selection& selection, std::string_view order, size_t limit) {
  std::vector<const StepRow*> steps = selection.steps();
  put_in_order(steps, order);
  absl::flat_hash_map<StepId, std::string_view> commands;
  for (const CommandRow& row : selection.recording().rows().commands) {
    commands[row.step_id] = row.text;
  }
  absl::flat_hash_map<StepId, std::vector<uint32_t>> needs;
  for (const EdgeRow& edge : selection.recording().rows().edges) {
    needs[edge.step_id].push_back(raw(edge.needs_id));
  }
  const auto slack = find_slack(selection.recording());
  std::vector<Item> items;
  for (const StepRow* step : std::span(steps).first(std::min(limit, steps.size()))) {
    Item& item = items.emplace_back(Item{step, commands[step->id]});
    if (const auto found = needs.find(step->id); found != needs.end()) {
      std::ranges::sort(found->second);
      item.needs = found->second;
    }
    if (const auto found = slack.find(step); found != slack.end()) {
      item.slack_seconds = found->second;
    }
  }
  Table table = tabulate(items, step_fields);
  if (steps.empty()) {
    table.notes.emplace_back("There are no steps; record a build, or see the processes view.");
  }
  return table;
}

}  // namespace phaseprof
