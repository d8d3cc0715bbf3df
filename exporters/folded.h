#pragma once

#include "analysis/selection.h"
#include "base/sink.h"

namespace phaseprof {

void write_folded(const Selection& selection, Sink& out);

}  // namespace phaseprof
