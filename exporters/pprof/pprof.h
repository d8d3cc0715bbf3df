#pragma once

#include "analysis/recording/selection.h"
#include "base/sink.h"

namespace phaseprof {

std::string pprof_bytes(const Selection& selection);
void write_pprof(const Selection& selection, Sink& out);

}  // namespace phaseprof
