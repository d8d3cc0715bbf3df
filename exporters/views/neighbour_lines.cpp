#include "exporters/views/neighbour_lines.h"

#include <fmt/format.h>

#include "base/text.h"
#include "exporters/encoding/units.h"

namespace phaseprof {
namespace {

constexpr size_t kNeighbourCharacters = 70;

std::string cores_taken_text(const Explanation& build, const Verdict& verdict) {
  constexpr double kLeastQueuedShare = 0.1;
  double seconds = 0;
  for (const NeighbourRow& row : build.neighbours) {
    seconds += to_seconds(Nanos(row.cpu_ns));
  }
  // If the others used less CPU time than the build waited for one, it mostly waited for itself.
  const double queued = verdict.share(Bound::kCpu);
  if (queued < kLeastQueuedShare || seconds < queued * verdict.wall_seconds / 2) {
    return "";
  }
  std::vector<std::string> pieces;
  for (const NeighbourRow& row : build.neighbours) {
    if (pieces.empty() || (pieces.size() < 2 && to_seconds(Nanos(row.cpu_ns)) >= seconds / 10)) {
      pieces.push_back(fmt::format("{} for {}", seconds_text(to_seconds(Nanos(row.cpu_ns))),
                                   shorten(row.name, kNeighbourCharacters)));
    }
  }
  return fmt::format("took {} of CPU meanwhile: {}", seconds_text(seconds), join(pieces, "; "));
}

// The budget is what was available when the build began, so it is already less what others held.
std::string memory_taken_text(const Explanation& build) {
  const NeighbourRow& largest =
      *std::ranges::max_element(build.neighbours, {}, &NeighbourRow::peak_rss_bytes);
  const int64_t own = build.peak_rss_bytes.value_or(0);
  const bool was_short = (!build.first_failed.empty() && build.first_failed.front().oom_killed) ||
                         (build.budget_bytes && own + largest.peak_rss_bytes > *build.budget_bytes);
  return was_short && largest.peak_rss_bytes >= own / 4
             ? fmt::format("held memory meanwhile: {} for {}",
                           bytes_text(static_cast<double>(largest.peak_rss_bytes)),
                           shorten(largest.name, kNeighbourCharacters))
             : "";
}

}  // namespace

void add_neighbour_lines(const Explanation& build, SummaryLines& lines) {
  if (build.neighbours.empty()) {
    return;
  }
  for (const std::string& text :
       {cores_taken_text(build, build.verdict.value()), memory_taken_text(build)}) {
    if (!text.empty()) {
      lines.push_back({SummaryLine::Section::kVerdict, "Other work", text});
    }
  }
}

}  // namespace phaseprof
