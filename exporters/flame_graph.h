#pragma once

#include "analysis/selection.h"
#include "base/sink.h"

namespace phaseprof {

// One SVG file, which zooms and searches by a script of its own.
void write_flame_graph(const Selection& selection, Sink& out);

}  // namespace phaseprof
