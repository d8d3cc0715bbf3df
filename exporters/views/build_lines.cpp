#include "exporters/views/build_lines.h"

#include <fmt/format.h>

#include <numeric>

#include "base/exit_status.h"
#include "base/text.h"
#include "exporters/encoding/units.h"

namespace phaseprof {
namespace {

using Section = SummaryLine::Section;

std::string failure_text(const StepRow& step) {
  return fmt::format(
      "{} ({})", step.name,
      step.oom_killed ? "OOM kill" : fmt::format("status {}", shell_status(*step.wait_status)));
}

std::string safe_jobs_text(const Explanation& build) {
  const std::string budget =
      fmt::format(build.is_budget_given ? fmt::runtime("a budget of {}")
                                        : fmt::runtime("the {} that were available"),
                  bytes_text(static_cast<double>(*build.budget_bytes)));
  if (build.safe_jobs == build.steps) {
    return "any: all steps at once fit in " + budget;
  }
  return build.safe_jobs == 0 ? "none: the largest step alone does not fit in " + budget
                              : fmt::format("{}, for {}", *build.safe_jobs, budget);
}

}  // namespace

void add_step_lines(const Explanation& build, SummaryLines& lines) {
  std::string steps = std::to_string(build.steps);
  if (build.cache_hits + build.cache_misses > 0) {
    steps += fmt::format(", cache hits {}, misses {}", build.cache_hits, build.cache_misses);
  } else if (build.daemons.empty()) {
    // A server that was not recorded may be a cache.
    steps += ", none through a cache";
  }
  lines.push_back({Section::kRun, "Steps", std::move(steps)});
  if (const int64_t count = build.failed_steps; count > 0) {
    lines.push_back({Section::kRun, "Failed",
                     failure_text(build.first_failed[0]) +
                         (count > 1 ? ", " + failure_text(build.first_failed[1]) : "") +
                         (count > 2 ? fmt::format(" and {} more", count - 2) : "")});
  }
}

void add_slowest_lines(const Explanation& build, size_t max_lines, SummaryLines& lines) {
  if (build.slowest.empty() || max_lines < 2) {
    return;
  }
  lines.push_back({Section::kSlowest, "Slowest", "     WALL  FRONT END  OPTIMIZER  CODEGEN  STEP"});
  for (size_t at = 0; at < std::min(build.slowest.size(), max_lines - 1); ++at) {
    const StepRow& step = build.slowest[at];
    const CategoryCpu& cpu = step.cpu_by_category;
    const double total = std::accumulate(cpu.begin(), cpu.end(), 0.0);
    const auto share = [&](std::initializer_list<std::string_view> categories) {
      double part = 0;
      for (const std::string_view category : categories) {
        part += static_cast<double>(cpu[category_index(category)]);
      }
      return part > 0 && total > 0 ? fmt::format("{:.0f}%", 100 * part / total) : "-";
    };
    lines.push_back(
        {Section::kSlowest, "",
         fmt::format("{:>9}  {:>9}  {:>9}  {:>7}  {}", seconds_text(to_seconds(step.wall)),
                     share({"preprocess", "frontend"}), share({"optimize"}), share({"codegen"}),
                     step.name)});
  }
}

void add_memory_lines(const Explanation& build, SummaryLines& lines) {
  if (build.largest) {
    lines.push_back(
        {Section::kMemory, "  largest",
         fmt::format("{} in {}", bytes_text(static_cast<double>(build.largest->peak_rss_bytes)),
                     build.largest->name)});
  }
  if (build.safe_jobs) {
    lines.push_back({Section::kMemory, "  safe -j", safe_jobs_text(build)});
  }
}

}  // namespace phaseprof
