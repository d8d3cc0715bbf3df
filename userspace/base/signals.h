#pragma once

#include <vector>

#include "base/fd.h"

namespace phaseprof {

// Blocks the signals of both lists, in this thread and the threads that it starts. Returns a
// signalfd for those in `heard`.
Fd take_over_signals(const std::vector<int>& heard, const std::vector<int>& unheard);

// Lets a blocked signal take its usual action once. For a stop signal, this returns when the
// process is continued.
void let_signal_act(int signal);

}  // namespace phaseprof
