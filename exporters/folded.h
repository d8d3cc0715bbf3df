#pragma once

#include "analysis/labelled_stacks.h"
#include "base/sink.h"

namespace phaseprof {

void write_folded(LabelledStacks all, Sink& out);

}  // namespace phaseprof
