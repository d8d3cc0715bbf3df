#include "exporters/views/steps_view.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/exit_status.h"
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
};

Measure waiting_of(const StepRow& step) {
  return plus(step.runqueue_ns, step.blocked_ns);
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
                             [](const StepRow* step) { return waiting_of(*step); });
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
  Fields fields = {{{"id", "ID"}, int64_t{raw(step.id)}},
                   {{"name"}, step.name},
                   {{"source"}, text_or_unknown(step.source)},
                   {{"start_seconds", "START"}, to_seconds(step.start())},
                   {{"wall_seconds", "WALL"}, to_seconds(step.wall)},
                   {{"cpu_seconds", "CPU"}, seconds_of(step.cpu_ns)},
                   {{"waiting_seconds", "WAITING"}, seconds_of(waiting_of(step))},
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
  std::vector<Item> items;
  for (const StepRow* step : std::span(steps).first(std::min(limit, steps.size()))) {
    items.push_back({step, commands[step->id]});
  }
  Table table = tabulate(items, step_fields);
  if (steps.empty()) {
    table.notes.emplace_back("There are no steps; record a build, or see the processes view.");
  }
  return table;
}

}  // namespace phaseprof
