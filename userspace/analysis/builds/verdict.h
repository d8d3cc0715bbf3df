// Why a build took as long as it did.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "analysis/builds/build_rows.h"

namespace phaseprof {

enum class Bound : uint8_t { kSlots, kChain, kCpu, kIo, kWaiting, kOrdering, kUnknown };
inline constexpr std::array<std::string_view, 7> kBoundNames = {
    "slots", "chain", "cpu", "io", "waiting", "ordering", "unknown"};

// A build tool inside the build had fewer slots than the one above it, and that cost time.
struct InnerLimit {
  const DriverRow* driver = nullptr;  // Of several, the one whose steps took longest.
  int slots = 1;
  int outer_slots = 1;  // kUnlimitedSlots if there was no limit.
  int64_t others = 0;   // How many more such runs there were.
  double lost_seconds = 0;
};

// The time in which no step ran, and what the build tools did themselves.
struct ToolWork {
  double idle_seconds = 0;
  double before_first_step_seconds = 0;
  std::string tool;  // The one that used the most time itself. Empty if none is known.
  // The rest are summed over all runs of that tool.
  double cpu_seconds = 0;
  int64_t chores = 0;
  double chores_seconds = 0;
  int64_t shell_calls = 0;
  double shell_calls_seconds = 0;
};

// What is waited for, other than a core or the disk.
struct Waiting {
  WaitReason reason = WaitReason::kOther;  // The one with the most time.
  double seconds = 0;                      // For that reason, summed over all that waited.
  std::string waiter;                      // The step or the build tool that waited longest for it.
  double waiter_seconds = 0;
};

// It points into the rows of the build.
struct Verdict {
  Bound bound = Bound::kChain;
  std::array<double, kBoundNames.size()> shares{};  // Of the wall time. They add up to 1.
  std::optional<int> slots;
  double wall_seconds = 0;
  double mean_running = 0;
  double mean_busy_cores = 0;
  int64_t cores = 1;
  std::string driver;  // The build tool whose steps took the most time.

  std::vector<const StepRow*> chain;  // The critical path.
  double chain_seconds = 0;
  bool is_chain_inferred = true;  // Some of its links do not come from files.
  bool has_graph = false;         // The steps' files were watched.
  int64_t steps_missing_reads = 0;
  std::string missed_reads;  // Why, for the first of those steps.

  // These come from a replay, and so are known only with the graph. Each is how much sooner the
  // build would end on the same cores.
  std::optional<double> ordering_seconds;   // Without the ordering that no file justifies.
  std::optional<double> more_jobs_seconds;  // With a slot for each core, or twice the slots.
  const StepRow* held_step = nullptr;       // The longest step that ordering held back.
  bool is_cmake_makefiles = false;
  std::optional<InnerLimit> inner_limit;
  bool is_inner_limit_the_bound = false;

  std::optional<Waiting> waiting;
  std::optional<ToolWork> tool_work;
  const DaemonRow* daemon = nullptr;  // The busiest server whose work is not in the recording.

  double share(Bound kind) const { return shares.at(raw(kind)); }
};

Verdict judge_build(const BuildRows& build);

// Empty unless the selection has all the steps of one build.
std::optional<Verdict> find_verdict(const Selection& selection);

}  // namespace phaseprof
