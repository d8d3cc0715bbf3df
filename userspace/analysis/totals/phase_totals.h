#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/recording/selection.h"

namespace phaseprof {

inline constexpr std::string_view kNoPhase = "[no phase]";

// Statistics of the wall times of a phase's instances, in nanoseconds.
struct Spread {
  double mean = 0;
  double min = 0;
  double max = 0;
  // The sample standard deviation, which needs at least two instances.
  std::optional<double> deviation;
};

// All instances of one phase in one tool.
struct PhaseTotal {
  std::string tool;
  std::string phase;
  std::string category;
  int depth = 0;  // Its nesting depth, taken from its first instance.
  bool is_estimate = false;
  Measure count;
  Measure wall_ns;
  Measure self_cpu_ns;  // Unknown for a sampled phase, whose CPU other rows already hold.
  Measure rss_delta_bytes;
  Measure live_bytes;  // The greatest.
  Measures used;
  std::optional<Spread> spread;
  std::map<PhaseEnding, int64_t> endings;
  int64_t partial_runs = 0;  // Runs of the tool whose markers were not all attached throughout.
};

// Sums phases by tool and name, over any number of pieces of a recording.
class PhaseTally {
 public:
  // Counts the sampled phases, which have no instances.
  void add_samples(const Selection& selection);
  // Counts all other phases. Each process must come whole, and only once.
  void add_processes(const Selection& selection);

  // The tools with the most CPU come first. Within one, phases are in the order that they began,
  // under their parents; then come sampled phases and the time in no phase.
  std::vector<PhaseTotal> totals() const;
  bool has_allocations() const { return has_allocations_; }

 private:
  struct Phase {
    PhaseTotal total;
    std::optional<std::string> parent;  // Of its first instance.
    double squares = 0;  // The sum of its wall times' squared distances from their mean.
  };

  struct Tool {
    std::vector<std::string> phase_order;
    std::map<std::string, Phase> phases;
    std::map<std::string, PhaseTotal> sampled;
    std::optional<PhaseTotal> outside;  // Its time in no phase.
    std::set<std::string> unknown_phases;
    int64_t partial_runs = 0;
    int64_t cpu_ns = 0;
  };

  static std::vector<PhaseTotal> probed_phases(const Tool& tool);

  std::map<std::string, Tool> tools_;
  bool has_allocations_ = false;
};

std::vector<PhaseTotal> total_phases(const Selection& selection);

// Adds up to the CPU of the selection.
CategoryCpu cpu_by_category(const Selection& selection);

}  // namespace phaseprof
