// Names the headers, templates and functions whose cost changed between two builds.
//
// A header's time includes all that it includes, so one edit changes many headers' times. If
// common.h begins to include json.hpp, then common.h, json.hpp and json.hpp's own headers all grow.
// Only json.hpp is named: it is the outermost header that more steps read than before.
#pragma once

#include "analysis/comparison/runs.h"

namespace phaseprof {

// The figures are those of an average recording.
struct CauseChange {
  SubjectKind kind = SubjectKind::kFile;
  std::string name;
  double base_seconds = 0;
  double new_seconds = 0;
  int64_t base_steps = 0;
  int64_t new_steps = 0;
  bool changed_steps = false;  // The number of steps explains the change, not the cost in each.
  // For a header, the #include that most of its time arrives by, on the side where it costs more.
  std::string includer;
  int line = 0;
};

// Those that changed by more than the floor, than sampling explains, and than `drift` times their
// cost. The greatest change comes first.
std::vector<CauseChange> compare_causes(const Runs& base, const Runs& now, double floor_seconds,
                                        double drift);

}  // namespace phaseprof
