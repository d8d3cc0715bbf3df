// Compares two sets of recordings of a build, and decides which changes are larger than noise.
//
// Each side's figure is the median of its recordings. The noise, as a share of the figure, is the
// larger of each side's (max - min) / median and an assumed noise divided by the number of
// recordings on the smaller side. The assumed noise is 25% for time and 5% for a step's memory.
// Among many steps a few will stray far by chance, so a step's noise is multiplied by 1 +
// log10(steps) / 2.
//
// For example, with two identical recordings on each side and 100 steps, total CPU time must change
// by more than 25% / 2 = 12.5%, and one step's CPU time by more than 12.5% * 2 = 25%.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/comparison/cause_changes.h"
#include "analysis/comparison/runs.h"
#include "analysis/comparison/toolchain_changes.h"

namespace phaseprof {

enum class Trend : uint8_t { kUnderFloor, kWithinNoise, kGrew, kShrank };

struct Change {
  std::string name;
  double base = 0;
  double now = 0;
  double noise = 0;  // As a share of the figure.
  Trend trend = Trend::kUnderFloor;

  // Returns no value if the base is 0.
  std::optional<double> percent() const {
    return base > 0 ? std::optional(100 * (now - base) / base) : std::nullopt;
  }
};

struct StepChange {
  Change cpu;  // In seconds.
  Change memory;
  std::string_view category;  // The category whose CPU time changed most.
};

struct PhaseChange {
  std::string tool;
  Change cpu;  // In seconds, without the phases inside it.
};

struct Floors {
  double cpu_seconds = 0.05;
  double memory_bytes = 8 << 20;
};

// Every list is sorted with the greatest growth first.
struct Comparison {
  size_t base_runs = 0;
  size_t new_runs = 0;
  Change wall;
  Change cpu;  // Like `categories`, this leaves out the cached steps.
  Change memory;
  std::vector<Change> categories;
  int64_t matched_steps = 0;
  std::vector<StepChange> steps;  // The steps that changed by more than the noise.
  // The next four lists are in seconds of CPU time.
  std::vector<Change> added;
  std::vector<Change> removed;
  std::vector<Change> cached;  // The steps that were a cache hit in any recording.
  std::vector<Change> functions;
  std::vector<PhaseChange> phases;  // Those that changed by more than the noise.
  std::vector<CauseChange> causes;  // Likewise, but with the greatest change first.
  std::vector<ToolchainChange> toolchains;
  std::vector<std::string> notes;  // What could not be compared, and why.
};

// Throws if the two sides have no step in common or, when there are no steps, no function.
Comparison compare(const Runs& base, const Runs& now, const Floors& floors);

// Returns the CPU and memory figures, of the totals and of each step, that grew by more than both
// the noise and `percent`.
std::vector<Change> failures_above(const Comparison& comparison, double percent);

}  // namespace phaseprof
