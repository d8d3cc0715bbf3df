#include "analysis/builds/prediction.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "analysis/builds/critical_path.h"
#include "analysis/builds/findings.h"
#include "analysis/builds/rebuilds.h"
#include "analysis/builds/wall_shares.h"
#include "base/error.h"
#include "base/text.h"

namespace phaseprof {
namespace {

Error no_graph_error(std::string_view flag) {
  return {fmt::format("{} needs the files that each step read, and they were not measured", flag),
          "record the build again with this version of phaseprof"};
}

// The file may be named from the current directory, or by any ending of its path.
std::string_view path_of_touched(const RebuildFinder& finder, const std::string& name) {
  constexpr size_t kListedPaths = 5;
  std::error_code failure;
  const std::string real = std::filesystem::canonical(name, failure);
  std::vector<std::string_view> paths = finder.paths_named(printable(failure ? name : real));
  paths = paths.empty() ? finder.paths_named(printable(name)) : paths;
  if (paths.empty()) {
    throw Error(fmt::format("no step of the recording read '{}'", printable(name)),
                "check the path, or record a full build");
  }
  if (paths.size() > 1) {
    throw Error(fmt::format("{} files are called '{}'", paths.size(), printable(name)),
                fmt::format("give more of its path, as in {}",
                            fmt::join(std::span(paths).first(std::min(paths.size(), kListedPaths)),
                                      " or ")));
  }
  return paths.front();
}

std::vector<double> scales_for(const Recording& recording, const TaskGraph& graph,
                               const WhatIf& question) {
  absl::flat_hash_set<const StepRow*> rerun;
  if (!question.touched.empty()) {
    const RebuildFinder finder(recording);
    if (!finder.is_measured()) {
      throw no_graph_error("--touch");
    }
    for (const std::string& name : question.touched) {
      const Rebuild rebuild = finder.rebuild_for(path_of_touched(finder, name));
      rerun.insert(rebuild.steps.begin(), rebuild.steps.end());
    }
  }
  std::vector<double> scales;
  scales.reserve(graph.tasks.size());
  for (const BuildTask& task : graph.tasks) {
    scales.push_back(task.step == nullptr || question.touched.empty() || rerun.contains(task.step));
  }
  for (const auto& [glob, factor] : question.speedups) {
    const Filter filter{.steps = {glob}};
    FilterCheck check(filter);
    check.add(recording.rows());
    check.require_all_matched();
    for (size_t at = 0; at < scales.size(); ++at) {
      const StepRow* step = graph.tasks[at].step;
      scales[at] /= step != nullptr && filter.admits(*step) ? factor : 1;
    }
  }
  return scales;
}

// Whether every compile was run by a sub-make whose place in the order was read from its makefile.
bool is_ordering_known(const TaskGraph& graph) {
  bool has_compiles = false;
  for (const BuildTask& task : graph.tasks) {
    if (task.step != nullptr && task.step->kind == StepKind::kCompile) {
      const DriverRow* driver = graph.runs[task.run].driver;
      if (driver == nullptr || !driver->follows) {
        return false;
      }
      has_compiles = true;
    }
  }
  return has_compiles;
}

std::vector<std::string> caveats_of(const BuildRows& build, const TaskGraph& graph,
                                    const WhatIf& question) {
  constexpr double kNotableShare = 0.2;
  std::vector<std::string> caveats;
  const std::optional<int> slots = graph.pools[graph.main_pool].slots;
  const int64_t missing =
      std::ranges::count_if(build.steps, [](const StepRow* step) { return may_lack_reads(*step); });
  if (!build.has_graph()) {
    caveats.emplace_back(
        "The steps' files were not measured, so dependencies are inferred from arguments and "
        "timing, and some may be missing.");
  } else if (missing > 0) {
    caveats.push_back(fmt::format(
        "Some reads of {} steps were missed, so dependencies may be missing.", missing));
  }
  if (slots && question.jobs > slots && !question.drops_ordering && !is_ordering_known(graph)) {
    caveats.push_back(
        *slots == 1 && is_built_by_cmake_makefiles(build)
            ? "This may be far too low. CMake's makefiles start a library only after those that it "
              "links to, and -j1 does not show which they are. Record with more jobs."
            : fmt::format("Ordering that the build tool imposes shows only while a slot is free, "
                          "so there may be more of it than -j{} showed.",
                          *slots));
  }
  double shared_waits = 0;
  double step_seconds = 0;
  for (const StepRow* step : build.steps) {
    step_seconds += to_seconds(step->wall);
    for (const WaitReason reason : {WaitReason::kNetwork, WaitReason::kLock, WaitReason::kDisk}) {
      shared_waits += to_seconds(step->wall) * share_of(*step, step->wait_ns.at(raw(reason)));
    }
  }
  if (question.jobs && shared_waits > kNotableShare * step_seconds) {
    caveats.push_back(fmt::format(
        "Steps spent {:.0f}% of their time waiting for the network, a lock or the disk. The replay "
        "keeps those waits as they were, but they may change with the number of jobs.",
        std::min(100 * shared_waits / step_seconds, 100.0)));
  }
  const WallSeconds wall = divide_wall_time(graph, {});
  if (const double share = wall.idle / to_seconds(build.wall()); share > kNotableShare) {
    caveats.push_back(
        fmt::format("No step ran for {:.0f}% of the wall time, and the replay cannot tell how that "
                    "would change.",
                    100 * share));
  }
  return caveats;
}

}  // namespace

Prediction predict(const Recording& recording, const WhatIf& question) {
  const Selection selection(recording);
  const std::optional<BuildRows> build = build_rows_of(selection);
  if (!build || build->steps.empty()) {
    throw Error("the recording does not hold the steps of one build",
                "make one with phaseprof record -- COMMAND");
  }
  if (question.drops_ordering && !build->has_graph()) {
    throw no_graph_error("--no-ordering");
  }
  const TaskGraph graph = make_task_graph(*build);
  const Scenario scenario{.jobs = question.jobs,
                          .cores = question.cores,
                          .drops_ordering = question.drops_ordering,
                          .lifts_inner_limits = question.drops_ordering,
                          .scales = scales_for(recording, graph, question)};
  std::vector<double> lengths;
  for (TaskIndex at = 0; at < graph.tasks.size(); ++at) {
    const BuildTask& task = graph.tasks[at];
    const double cores =
        task.cost.cores / static_cast<double>(scenario.cores.value_or(build->cores));
    const double seconds = task.cost.idle_seconds + task.cost.busy_seconds * std::max(cores, 1.0);
    lengths.push_back(task.step != nullptr ? seconds * scenario.scale_of(at) : 0);
  }
  const CriticalPath path = find_critical_path(graph, lengths);
  Prediction prediction{.result = replay_build(*build, graph, scenario),
                        .jobs = question.jobs ? question.jobs : graph.pools[graph.main_pool].slots,
                        .cores = scenario.cores.value_or(build->cores),
                        .recorded_wall_seconds = to_seconds(build->wall()),
                        .is_chain_inferred = path.is_inferred() || !build->has_graph(),
                        .caveats = caveats_of(*build, graph, question)};
  // The path's steps may gain threads in the replay.
  prediction.chain_seconds = std::min(path.seconds, prediction.result.wall_seconds);
  for (const PathStep& each : path.steps) {
    prediction.chain.push_back(each.step);
  }
  return prediction;
}

}  // namespace phaseprof
