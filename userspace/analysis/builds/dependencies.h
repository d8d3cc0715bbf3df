// The links of a task graph that follow from files and from how build tools nest.
#pragma once

#include "analysis/builds/task_graph.h"

namespace phaseprof {

void link_dependencies(const BuildRows& build, TaskGraph& graph);

// Whether the step is the run of a crate's build script.
inline bool is_build_script(const StepRow& step) {
  return step.driver == "cargo" && step.tool == "build-script";
}

// Does nothing unless the link is from an earlier task, which rules out cycles.
inline void add_link(TaskGraph& graph, TaskIndex to, const TaskLink& link) {
  if (link.from < to) {
    graph.tasks[to].links.push_back(link);
  }
}

}  // namespace phaseprof
