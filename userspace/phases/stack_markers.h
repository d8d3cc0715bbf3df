// Finds phases in a sampled stack, for a program that lacked its probes for some of its run.
#pragma once

#include <span>
#include <vector>

#include "phases/coverage.h"
#include "unwind/unwinder.h"

namespace phaseprof {

// A call of a marked function that a sample shows to be in progress.
struct MarkedCall {
  Coverage::Hit entry;
  // The stack position that its entry probe would have seen.
  uint64_t frame = 0;
};

// The calls on the stack that the process's probes may have missed, outermost first. `frames` are
// leaf first. Markers that depend on a function's arguments cannot be told from a stack, and are
// left out.
std::vector<MarkedCall> find_unprobed_calls(const Coverage& coverage, const Process& process,
                                            std::span<const Frame> frames);

// Whether one of the calls on the stack was made at that stack position.
bool has_call_at(std::span<const Frame> frames, uint64_t frame);

// Whether a whole stack shows that the call at that position, with that return address, is over.
bool rules_out_call(std::span<const Frame> frames, uint64_t frame, uint64_t return_address);

}  // namespace phaseprof
