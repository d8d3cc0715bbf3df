#pragma once

#include "analysis/stacks/labelled_stacks.h"
#include "base/sink.h"

namespace phaseprof {

// One SVG file, which zooms and searches by a script of its own.
void write_flame_graph(const LabelledStacks& all, const std::string& title, Sink& out);

// For stacks with base counts, in microseconds. Widths are the new side's, red has grown and blue
// has shrunk.
void write_differential_flame_graph(const LabelledStacks& all, Sink& out);

}  // namespace phaseprof
