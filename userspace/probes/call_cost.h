#pragma once

#include <functional>
#include <optional>

#include "probes/planner.h"
#include "probes/probe_table.h"

namespace phaseprof {

// Probes a small function of our own as --calls would, and times calls to it. Empty if that fails.
std::optional<Nanos> measure_call_cost(
    Parser& parser, ProbeTable& table,
    const std::function<GroupPtr(const ProbedFile&, FilePlan::Entry)>& make_group);

}  // namespace phaseprof
