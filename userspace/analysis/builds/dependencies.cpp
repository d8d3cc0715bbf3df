#include "analysis/builds/dependencies.h"

#include <algorithm>

namespace phaseprof {
namespace {

using TaskRole = BuildTask::Role;

// Whatever a build tool starts comes after its start-up, and before its wind-down.
void link_runs(TaskGraph& graph) {
  for (TaskIndex at = 0; at < graph.tasks.size(); ++at) {
    const BuildTask& task = graph.tasks[at];
    const ToolRun& run = graph.runs[task.run];
    add_link(graph, at, {graph.runs[graph.starter_of(task)].start_up, LinkKind::kSequence});
    if (task.role != TaskRole::kStartUp) {
      const ToolRun& waiter = task.role == TaskRole::kStep ? run : graph.runs[run.parent];
      add_link(graph, waiter.wind_down, {at, LinkKind::kSequence});
    }
  }
}

// Adds the order of sub-makes that was read from their parent's makefile.
void link_ordered_runs(TaskGraph& graph) {
  absl::flat_hash_map<DriverId, TaskIndex> wind_downs;
  for (const ToolRun& run : std::span(graph.runs).subspan(1)) {
    for (const DriverId earlier : run.driver->follows.value_or(std::vector<DriverId>())) {
      if (const auto found = wind_downs.find(earlier); found != wind_downs.end()) {
        add_link(graph, run.start_up, {found->second, LinkKind::kOrdering});
      }
    }
    wind_downs[run.driver->id] = run.wind_down;
  }
}

// In a command such as `./configure && make && make check`, each part waits for the one before. The
// files that join them are read by the build tools themselves, so no edge between steps shows it.
void link_command_parts(TaskGraph& graph) {
  struct Part {
    TaskIndex first = 0;
    TaskIndex last = 0;
    bool is_barrier = false;  // A run of a build tool, or a configure script.
  };
  std::vector<Part> parts;
  for (TaskIndex at = 0; at < graph.tasks.size(); ++at) {
    const BuildTask& task = graph.tasks[at];
    if (task.step != nullptr && task.run == 0) {
      parts.push_back({at, at, task.step->stage == Stage::kConfigure});
    } else if (task.role == TaskRole::kStartUp && graph.runs[task.run].depth == 1) {
      parts.push_back({at, graph.runs[task.run].wind_down, true});
    }
  }
  const auto end_of = [&graph](const Part& part) { return graph.tasks[part.last].end; };
  std::vector<Part> by_end = parts;
  std::ranges::stable_sort(by_end, {}, end_of);
  auto ended = by_end.begin();
  std::optional<TaskIndex> barrier;
  std::vector<TaskIndex> unawaited;
  for (const Part& part : parts) {
    for (; ended != by_end.end() && ended->last < part.first &&
           end_of(*ended) <= graph.tasks[part.first].start + kStepOverlap;
         ++ended) {
      barrier = ended->is_barrier ? ended->last : barrier;
      unawaited.push_back(ended->last);
    }
    if (barrier) {
      add_link(graph, part.first, {*barrier, LinkKind::kSequence});
    }
    if (part.is_barrier) {
      for (const TaskIndex earlier : std::exchange(unawaited, {})) {
        add_link(graph, part.first, {earlier, LinkKind::kSequence});
      }
    }
  }
}

// A crate's build script passes its results to cargo through a pipe, so no file joins the two. The
// step "my-crate build script (run)" comes before "my_crate", "my_crate tests" and the like.
void link_build_scripts(TaskGraph& graph) {
  absl::flat_hash_map<std::string, TaskIndex> scripts;
  for (TaskIndex at = 0; at < graph.tasks.size(); ++at) {
    const StepRow* step = graph.tasks[at].step;
    if (step == nullptr || step->driver != "cargo") {
      continue;
    }
    std::string crate = step->name.substr(0, step->name.find(' '));
    std::ranges::replace(crate, '-', '_');
    if (is_build_script(*step)) {
      scripts[crate] = at;
    } else if (const auto script = scripts.find(crate);
               script != scripts.end() && step->name.find(" build script") == std::string::npos &&
               graph.tasks[script->second].end <= step->start() + kStepOverlap) {
      add_link(graph, at, {script->second, LinkKind::kSequence});
    }
  }
}

class FileLinker {
 public:
  FileLinker(const BuildRows& build, TaskGraph& graph) : graph_(graph) {
    tasks_.reserve(build.steps.size());
    for (TaskIndex at = 0; at < graph.tasks.size(); ++at) {
      if (const StepRow* step = graph.tasks[at].step) {
        tasks_[step->id] = at;
      }
    }
    for (const PathRow& path : build.paths) {
      paths_[path.id] = &path;
    }
  }

  void add(const EdgeRow& edge) {
    const auto reader = tasks_.find(edge.step_id);
    const auto writer = tasks_.find(edge.needs_id);
    if (reader == tasks_.end() || writer == tasks_.end() || writer->second >= reader->second) {
      return;
    }
    const Nanos start = graph_.tasks[reader->second].start + kStepOverlap;
    BuildTask& from = graph_.tasks[writer->second];
    // The build tool did not wait for a file that was written only after its reader had started.
    if (std::min(edge.ready, from.end) > start) {
      return;
    }
    const auto path = edge.path_id ? paths_.find(*edge.path_id) : paths_.end();
    const PathRow* file = path != paths_.end() ? path->second : nullptr;
    // With few slots, cargo may never have used a crate's metadata early. With more, it would.
    const bool is_early = from.end > start || (file != nullptr && file->path.ends_with(".rmeta") &&
                                               from.step->driver == "cargo");
    if (is_early) {
      from.early = std::max(from.early.value_or(from.start), std::min(edge.ready, from.end));
    }
    add_link(graph_, reader->second, {writer->second, LinkKind::kFile, is_early, file});
    link_enclosing_runs(writer->second, reader->second);
  }

  // Without its reads, a step is taken to need the steps whose outputs its arguments name.
  void add_named_inputs(TaskIndex at) {
    const BuildTask& task = graph_.tasks[at];
    for (const StepId input : task.step->inputs) {
      if (const auto writer = tasks_.find(input);
          writer != tasks_.end() && graph_.tasks[writer->second].end <= task.start + kStepOverlap) {
        add_link(graph_, at, {writer->second, LinkKind::kInferred});
      }
    }
  }

 private:
  // A make cannot wait for one file of a sub-make, only for the whole sub-make. So if a step of one
  // sub-make reads a file from another, then the makefile above them orders the two as wholes. This
  // holds even where the recording, with too few slots, cannot show it.
  void link_enclosing_runs(TaskIndex from, TaskIndex to) {
    uint32_t from_run = graph_.tasks[from].run;
    uint32_t to_run = graph_.tasks[to].run;
    if (from_run == to_run) {
      return;
    }
    while (from_run != to_run) {
      if (graph_.runs[from_run].depth >= graph_.runs[to_run].depth) {
        from = graph_.runs[from_run].wind_down;
        from_run = graph_.runs[from_run].parent;
      } else {
        to = graph_.runs[to_run].start_up;
        to_run = graph_.runs[to_run].parent;
      }
    }
    if (graph_.tasks[from].end <= graph_.tasks[to].start + kStepOverlap &&
        ordered_.emplace(from, to).second) {
      add_link(graph_, to, {from, LinkKind::kOrdering});
    }
  }

  TaskGraph& graph_;
  absl::flat_hash_map<StepId, TaskIndex> tasks_;
  absl::flat_hash_map<PathId, const PathRow*> paths_;
  absl::flat_hash_set<std::pair<TaskIndex, TaskIndex>> ordered_;
};

}  // namespace

void link_dependencies(const BuildRows& build, TaskGraph& graph) {
  link_runs(graph);
  link_ordered_runs(graph);
  link_command_parts(graph);
  link_build_scripts(graph);
  FileLinker linker(build, graph);
  for (const EdgeRow& edge : build.edges) {
    linker.add(edge);
  }
  for (TaskIndex at = 0; at < graph.tasks.size(); ++at) {
    if (const StepRow* step = graph.tasks[at].step; step != nullptr && may_lack_reads(*step)) {
      linker.add_named_inputs(at);
    }
  }
}

}  // namespace phaseprof
