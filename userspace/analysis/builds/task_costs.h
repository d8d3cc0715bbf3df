// What each task of a build would take if the rest of the build did not compete with it.
#pragma once

#include "analysis/builds/task_graph.h"

namespace phaseprof {

// Takes out of each step's time the waits for a core that other steps caused. Waits that its own
// threads or other work on the machine caused stay in, as they would happen again.
void estimate_costs(const BuildRows& build, TaskGraph& graph);

}  // namespace phaseprof
