#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/recording/selection.h"

namespace phaseprof {

// A step, a process or a phase. It points into the recording.
struct Slice {
  int64_t start = 0;  // In microseconds.
  int64_t end = 0;
  int lane = 0;  // A slot, or -1 for what is in no step.
  std::optional<size_t> parent;
  const StepRow* step = nullptr;
  const ExecRow* program = nullptr;  // The last that the process ran.
  const PhaseRow* phase = nullptr;
  // Within its lane. Slices of a track nest, so what runs beside a sibling goes to a further one.
  int track = 0;
};

// In the order of their start, and a parent before its children.
std::vector<Slice> lay_out_slices(const Selection& selection);

}  // namespace phaseprof
