// The critical path in detail: how each step follows the one before, and what delayed it.
#pragma once

#include <optional>
#include <vector>

#include "analysis/builds/task_graph.h"

namespace phaseprof {

// What kept a step from starting once the step before it on the path allowed it to.
enum class Delay : uint8_t { kSlot, kOrdering, kInput, kBuildTool };
inline constexpr std::array<std::string_view, 4> kDelayNames = {"slot", "ordering", "other input",
                                                                "build tool"};

// It points into the rows of the build.
struct ChainLink {
  const StepRow* step = nullptr;
  double seconds = 0;            // What it adds to the length of the path.
  std::optional<LinkKind> kind;  // Empty for the first step.
  const PathRow* file = nullptr;
  Nanos ready{};  // When the step before allowed it to start. For the first, the build's start.
  std::optional<Delay> delay;  // Empty if it started at once, or if the reason is not known.
};

// The steps of the verdict's chain, first to last.
std::vector<ChainLink> find_chain_links(const BuildRows& build);

// The slack of every step of the recording, in seconds. Empty unless it is of one build whose files
// were watched.
absl::flat_hash_map<const StepRow*, double> find_slack(const Recording& recording);

}  // namespace phaseprof
