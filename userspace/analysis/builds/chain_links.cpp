#include "analysis/builds/chain_links.h"

#include <algorithm>

#include "analysis/builds/critical_path.h"
#include "analysis/builds/verdict.h"

namespace phaseprof {
namespace {

// Divides the time from `since` until a task's start among its causes. The delays of the build
// tools that lead to the task are its delays too.
void add_delays(const TaskGraph& graph, const BuildTask& task, Nanos since,
                std::array<Nanos, kDelayNames.size()>& delays) {
  const auto add = [&](Delay delay, Nanos until) {
    delays.at(raw(delay)) += std::max(until - since, Nanos());
    since = std::max(since, until);
  };
  const BuildTask& start_up = graph.tasks[graph.runs[graph.starter_of(task)].start_up];
  if (&start_up < &task && start_up.end > since) {
    add_delays(graph, start_up, since, delays);
    since = std::max(since, start_up.start);
    add(Delay::kBuildTool, start_up.end);
  }
  for (const TaskLink& link : task.links) {
    add(Delay::kInput, link.kind != LinkKind::kOrdering ? graph.ready(link) : since);
  }
  add(Delay::kOrdering, graph.ready(task));
  add(Delay::kSlot, task.start - task.setup);
  add(Delay::kBuildTool, task.start);
}

std::optional<Delay> main_delay(const TaskGraph& graph, const BuildTask& task, Nanos since) {
  constexpr Nanos kLeastDelay = std::chrono::milliseconds(10);
  std::array<Nanos, kDelayNames.size()> delays{};
  add_delays(graph, task, since, delays);
  const auto longest = std::ranges::max_element(delays);
  return *longest >= kLeastDelay ? std::optional(static_cast<Delay>(longest - delays.begin()))
                                 : std::nullopt;
}

}  // namespace

std::vector<ChainLink> find_chain_links(const BuildRows& build) {
  std::vector<ChainLink> links;
  if (!build.has_graph() || !build.knows_drivers) {
    for (const StepRow* step : judge_build(build).chain) {
      links.push_back({.step = step,
                       .seconds = to_seconds(step->wall),
                       .kind = links.empty() ? std::nullopt : std::optional(LinkKind::kInferred),
                       .ready = links.empty() ? build.whole.start : links.back().step->end});
    }
    return links;
  }
  const TaskGraph graph = make_task_graph(build);
  for (const PathStep& each : find_critical_path(graph).steps) {
    ChainLink link{.step = each.step, .seconds = each.seconds, .ready = build.whole.start};
    if (each.link != nullptr) {
      link.kind = each.link->kind;
      link.file = each.link->file;
      link.ready = each.link->is_early ? graph.ready(*each.link) : links.back().step->end;
    }
    link.delay = main_delay(graph, graph.tasks[each.task], link.ready);
    links.push_back(link);
  }
  return links;
}

absl::flat_hash_map<const StepRow*, double> find_slack(const Recording& recording) {
  const Selection selection(recording);
  const std::optional<BuildRows> build = build_rows_of(selection);
  absl::flat_hash_map<const StepRow*, double> slack;
  if (build && build->has_graph()) {
    const TaskGraph graph = make_task_graph(*build);
    const CriticalPath path = find_critical_path(graph);
    for (size_t at = 0; at < graph.tasks.size(); ++at) {
      if (const StepRow* step = graph.tasks[at].step) {
        slack[step] = path.slack_seconds[at];
      }
    }
  }
  return slack;
}

}  // namespace phaseprof
