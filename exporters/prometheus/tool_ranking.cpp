#include "exporters/prometheus/tool_ranking.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>

#include "model/keys.h"

namespace phaseprof {
namespace {

using namespace std::chrono_literals;

// A tool reaches a rank once it has either that many runs or that much CPU time.
struct Rank {
  double runs;
  double cpu_seconds;
  double share;
};

constexpr std::array<Rank, 4> kRanks = {
    {{0, 0, 0.3}, {3, 60, 0.45}, {30, 600, 0.6}, {300, 6000, 0.7}}};
// Phases alone do not make a build tool, as every test may link a library that has markers.
constexpr double kLeastShareWithPhases = kRanks[1].share;

constexpr Nanos kHalfLife = 1h;
constexpr size_t kMaxNames = 50'000;

}  // namespace

ToolRanking::Use& ToolRanking::use_of(const ExecRow& exec) {
  const auto [entry, is_new] = uses_.try_emplace(exec.tool);
  Use& use = entry->second;
  // Only a [[tool]] rule, of a preset or of the user, gives a program a category.
  use.is_build_tool = use.is_build_tool || exec.category != kOtherCategory ||
                      (is_new && is_build_tool_ && is_build_tool_(exec.tool));
  return use;
}

void ToolRanking::observe(const Batch& batch, Nanos time) {
  last_halving_ = last_halving_.value_or(time);
  while (time - *last_halving_ >= kHalfLife || uses_.size() > kMaxNames) {
    last_halving_ = time;
    halve();
  }
  absl::flat_hash_set<ExecId> has_phases;
  for (const Rows* rows : {&batch.rows, &batch.open}) {
    for (const PhaseRow& phase : rows->phases) {
      has_phases.insert(phase.exec_id);
    }
  }
  for (const Rows* rows : {&batch.rows, &batch.open}) {
    for (const ExecRow& exec : rows->execs) {
      Use& use = use_of(exec);
      const double cpu_seconds = to_seconds(Nanos(exec.used.cpu_ns.value_or(0)));
      use.has_phases = use.has_phases || has_phases.contains(exec.id);
      if (rows == &batch.open) {
        use.longest_open_cpu = std::max(use.longest_open_cpu, cpu_seconds);
      } else {
        use.runs += exec.inherited ? 0 : 1;
        use.cpu_seconds += cpu_seconds;
      }
    }
  }
}

// Halves every tool's use, and forgets the tools that are left with hardly any, which bounds the
// table.
void ToolRanking::halve() {
  for (auto& [name, use] : uses_) {
    use.runs /= 2;
    use.cpu_seconds /= 2;
    use.longest_open_cpu /= 2;
  }
  absl::erase_if(uses_, [](const auto& entry) {
    const Use& use = entry.second;
    return use.runs < 0.5 && use.cpu_seconds + use.longest_open_cpu < 1;
  });
}

std::optional<double> ToolRanking::share_for(const std::string& tool) const {
  const auto found = uses_.find(tool);
  // A step names the compiler behind a cache, which may not have run at all.
  const Use use = found != uses_.end()
                      ? found->second
                      : Use{.is_build_tool = is_build_tool_ && is_build_tool_(tool)};
  if (use.is_build_tool) {
    return std::nullopt;
  }
  double share = use.has_phases ? kLeastShareWithPhases : 0;
  for (const Rank& rank : kRanks) {
    if (use.runs >= rank.runs ||
        std::max(use.cpu_seconds, use.longest_open_cpu) >= rank.cpu_seconds) {
      share = std::max(share, rank.share);
    }
  }
  return share;
}

}  // namespace phaseprof
