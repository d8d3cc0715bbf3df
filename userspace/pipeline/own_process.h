#pragma once

namespace phaseprof {

// Fits this process for running a pipeline: no core dumps, which would hold other people's stacks;
// enough descriptors; and an allocator that stays small. Children inherit part of it.
void prepare_own_process();

}  // namespace phaseprof
