#pragma once

#include "analysis/stacks/labelled_stacks.h"
#include "base/sink.h"

namespace phaseprof {

void write_folded(LabelledStacks all, Sink& out);

}  // namespace phaseprof
