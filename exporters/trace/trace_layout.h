#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/recording/selection.h"

namespace phaseprof {

// One bar of the trace: a step, a process or a phase. Its pointers refer to the recording.
struct Slice {
  int64_t start = 0;  // In microseconds.
  int64_t end = 0;
  int lane = 0;  // The job slot, or -1 for a slice that belongs to no step.
  std::optional<size_t> parent;
  const StepRow* step = nullptr;
  const ExecRow* program = nullptr;  // The last program that the process ran.
  const PhaseRow* phase = nullptr;
  // The track within the lane. Slices on one track must nest, so a slice that overlaps a sibling
  // goes on another track.
  int track = 0;
};

// Returns the slices in order of start time, with a parent before its children.
std::vector<Slice> lay_out_slices(const Selection& selection);

}  // namespace phaseprof
