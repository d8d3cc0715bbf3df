// Finds the ordering that a build tool imposed, from when its slots stood free.
//
// A build tool starts whatever it can whenever it has a free slot. So if a slot was free, and a
// step whose inputs were all there did not start, then something else held it back. It was still
// held back at the last moment before its start at which a slot stood free. The task that ended at
// that moment is taken to be what it waited for.
//
// Nothing can be learned while all slots are busy, so a recording made with -j1 shows no ordering.
#pragma once

#include "analysis/builds/task_graph.h"

namespace phaseprof {

// Adds those links, and sets each task's `setup` to the delay that then remains.
void infer_ordering(const BuildRows& build, TaskGraph& graph);

// A task takes or gives back a slot of its pool.
struct SlotChange {
  Nanos time{};
  TaskIndex task = 0;
  bool is_end = false;
  int slots = 0;  // 1 or -1, or 0 where a build tool keeps its slot from start-up to wind-down.
};

// In the order of time. At one time, a task's end comes before the start of any later task.
std::vector<SlotChange> slot_changes(const TaskGraph& graph);

}  // namespace phaseprof
