#include "analysis/builds/critical_path.h"

#include <algorithm>
#include <cmath>

namespace phaseprof {

bool CriticalPath::is_inferred() const {
  return std::ranges::any_of(steps, [](const PathStep& each) {
    return each.link != nullptr && each.link->kind == LinkKind::kInferred;
  });
}

CriticalPath find_critical_path(const TaskGraph& graph, std::span<const double> lengths) {
  const std::vector<BuildTask>& tasks = graph.tasks;
  // How long after its own start a task lets the task at the other end of the link start.
  const auto delay_of = [&](const TaskLink& link) {
    return lengths[link.from] * (link.is_early ? tasks[link.from].early_share() : 1);
  };
  CriticalPath path{.remaining_seconds = {lengths.begin(), lengths.end()}};
  std::vector<double> starts(tasks.size());
  std::vector<const TaskLink*> latest(tasks.size());
  TaskIndex last = 0;
  for (TaskIndex at = 0; at < tasks.size(); ++at) {
    for (const TaskLink& link : tasks[at].links) {
      const double ready = starts[link.from] + delay_of(link);
      // Of two links that are equally late, one that comes from a file says more.
      const bool is_later =
          ready > starts[at] || (ready == starts[at] && link.kind == LinkKind::kFile);
      if (link.kind != LinkKind::kOrdering && is_later) {
        starts[at] = ready;
        latest[at] = &link;
      }
    }
    if (starts[at] + lengths[at] > path.seconds) {
      path.seconds = starts[at] + lengths[at];
      last = at;
    }
  }
  path.slack_seconds.resize(tasks.size());
  for (size_t at = tasks.size(); at-- > 0;) {
    const double remaining = path.remaining_seconds[at];
    for (const TaskLink& link : tasks[at].links) {
      double& other = path.remaining_seconds[link.from];
      other =
          link.kind != LinkKind::kOrdering ? std::max(other, delay_of(link) + remaining) : other;
    }
    // Rounded to microseconds, so that the steps of the path have exactly no slack.
    path.slack_seconds[at] =
        std::abs(std::round((path.seconds - starts[at] - remaining) * 1e6)) / 1e6;
  }
  for (double seconds = lengths[last];; last = latest[last]->from) {
    if (tasks[last].step != nullptr && lengths[last] > 0) {
      path.steps.push_back({last, tasks[last].step, latest[last], seconds});
    }
    if (latest[last] == nullptr) {
      break;
    }
    seconds = delay_of(*latest[last]);
  }
  std::ranges::reverse(path.steps);
  if (!path.steps.empty()) {
    path.steps.front().link = nullptr;
  }
  return path;
}

CriticalPath find_critical_path(const TaskGraph& graph) {
  std::vector<double> lengths;
  lengths.reserve(graph.tasks.size());
  for (const BuildTask& task : graph.tasks) {
    lengths.push_back(task.step != nullptr ? to_seconds(task.step->wall) : 0);
  }
  return find_critical_path(graph, lengths);
}

}  // namespace phaseprof
