#pragma once

#include <vector>

#include "base/fd.h"

namespace phaseprof {

// Blocks both kinds, in this thread and those that it starts, and returns a signalfd for the first.
Fd take_over_signals(const std::vector<int>& heard, const std::vector<int>& unheard);

// Lets a blocked signal do what it would have, once: one that stops us returns when we go on.
void let_signal_act(int signal);

}  // namespace phaseprof
