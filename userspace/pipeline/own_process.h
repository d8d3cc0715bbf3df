#pragma once

namespace phaseprof {

// Prepares this process for running a pipeline. It disables core dumps, which would hold other
// programs' stacks, raises the descriptor limit, and tunes malloc to stay small. Children inherit
// some of these settings.
void prepare_own_process();

}  // namespace phaseprof
