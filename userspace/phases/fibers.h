// Keeps spans right in a thread that switches between stacks, as coroutines and fibers do.
//
// A thread's lane holds the spans of its own stack, and on top of them those of the fiber that it
// is running. The spans of every other fiber wait in one lane of the process, where they use no CPU
// time. For example:
//
//   event                           thread's lane    waiting
//   enter job() on a fiber          job
//   enter tick() on its own stack   tick             job
//   exit tick()                                      job
//   a sample in job()               job
//
// A switch has no probe, and is noticed only at the next hit or sample. So the CPU time of a span
// that has waited is an estimate.
#pragma once

#include <span>

#include "phases/process_phases.h"
#include "unwind/unwinder.h"

namespace phaseprof {

// Returns the fiber that has a span close to this position on a stack, or 0 if none has. Nothing
// says where a fiber's stack ends, so closeness is all that there is to go by.
uint64_t fiber_near(ProcessPhases& phases, const Lane& lane, uint64_t position);

// Notes that the lane's thread is running that fiber, or is on its own stack if `fiber` is 0. The
// lane's usage must be up to date.
void switch_to_fiber(ProcessPhases& phases, Lane& lane, uint64_t fiber, Nanos time);

// The same, for a sample whose whole stack shows exactly which spans the thread is in.
void switch_to_frames(ProcessPhases& phases, Lane& lane, std::span<const Frame> frames, Nanos time);

}  // namespace phaseprof
