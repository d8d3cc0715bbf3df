#pragma once

#include "analysis/stacks/labelled_stacks.h"
#include "base/sink.h"

namespace phaseprof {

// Writes a self-contained SVG file, with an embedded script for zooming and searching.
void write_flame_graph(const LabelledStacks& all, const std::string& title, Sink& out);

// Likewise, for stacks whose counts are microseconds of waiting.
void write_wait_flame_graph(const LabelledStacks& all, const std::string& title, Sink& out);

// Compares two profiles. Each stack has a count and a base count, in microseconds. Widths show the
// new profile; red frames have grown and blue frames have shrunk.
void write_differential_flame_graph(const LabelledStacks& all, Sink& out);

}  // namespace phaseprof
