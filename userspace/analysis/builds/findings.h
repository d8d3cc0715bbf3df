// The particulars of a verdict: who waited, what the build tool did, and what held steps back.
#pragma once

#include "analysis/builds/replay.h"
#include "analysis/builds/verdict.h"

namespace phaseprof {

ToolWork find_tool_work(const BuildRows& build, double idle_seconds);

// How much of the time without a step the build tools spent waiting for something outside them.
double tool_waiting_seconds(const BuildRows& build, const ToolWork& work);

// Empty if nothing waited. `tool_seconds` is the result of the function above.
std::optional<Waiting> find_waiting(const BuildRows& build, double tool_seconds);

// `baseline` is the wall time of the unchanged replay. Empty if no inner limit cost anything.
std::optional<InnerLimit> find_inner_limit(const BuildRows& build, const TaskGraph& graph,
                                           double baseline);

// Among the steps that ordering held back, the one that could have done most of its work meanwhile.
const StepRow* find_held_step(const TaskGraph& graph);

// Whether most compiles were run by makefiles that CMake generated.
bool is_built_by_cmake_makefiles(const BuildRows& build);

}  // namespace phaseprof
