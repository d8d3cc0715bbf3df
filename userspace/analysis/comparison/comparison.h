// What changed between two sets of recordings of a build, and whether it is more than noise.
//
// A side's figure is the median of its recordings. The noise is the wider of the two sides' ranges,
// and at least what a shared machine is assumed to add, divided by the number of recordings. Among
// many steps some stray far by chance, so for a step it widens with their number.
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

  // Empty if there was nothing before.
  std::optional<double> percent() const {
    return base > 0 ? std::optional(100 * (now - base) / base) : std::nullopt;
  }
};

struct StepChange {
  Change cpu;  // In seconds.
  Change memory;
  std::string_view category;  // Whose CPU moved most.
};

struct PhaseChange {
  std::string tool;
  Change cpu;  // In seconds, without the phases inside it.
};

struct Floors {
  double cpu_seconds = 0.05;
  double memory_bytes = 8 << 20;
};

// Every list has the greatest growth first.
struct Comparison {
  size_t base_runs = 0;
  size_t new_runs = 0;
  Change wall;
  Change cpu;  // This and the categories leave the cached steps out.
  Change memory;
  std::vector<Change> categories;
  int64_t matched_steps = 0;
  std::vector<StepChange> steps;  // Those that changed by more than the noise.
  // In seconds of CPU.
  std::vector<Change> added;
  std::vector<Change> removed;
  std::vector<Change> cached;  // A cache hit in some recording.
  std::vector<Change> functions;
  std::vector<PhaseChange> phases;  // Those that changed by more than the noise.
  std::vector<CauseChange> causes;  // Likewise, but with the greatest change first.
  std::vector<ToolchainChange> toolchains;
  std::vector<std::string> notes;  // What could not be compared, and why.
};

// Throws if they have nothing in common.
Comparison compare(const Runs& base, const Runs& now, const Floors& floors);

// Those of the totals' and the steps' CPU and memory that grew by more than `percent`.
std::vector<Change> failures_above(const Comparison& comparison, double percent);

}  // namespace phaseprof
