#include "exporters/views/build_lines.h"

#include <fmt/format.h>

#include <numeric>

#include "base/exit_status.h"
#include "base/text.h"
#include "exporters/encoding/units.h"

namespace phaseprof {
namespace {

using Section = SummaryLine::Section;

constexpr size_t kNamedLinks = 4;

std::string headline(const Verdict& verdict) {
  switch (verdict.bound) {
    case Bound::kSlots:
      return "all slots busy";
    case Bound::kChain:
      return "a serial chain";
    case Bound::kCpu:
      return "waiting for a CPU";
    default:
      return "I/O";
  }
}

std::string advice(const Verdict& verdict) {
  const bool has_idle_cores = verdict.mean_busy_cores < 0.8 * static_cast<double>(verdict.cores);
  if (verdict.bound == Bound::kSlots) {
    return has_idle_cores ? "a higher -j would help" : "it needs more cores, or less work";
  }
  if (verdict.bound == Bound::kCpu) {
    return has_idle_cores ? "other work, or a quota, took the cores"
                          : "it needs more cores, not more slots";
  }
  return verdict.bound == Bound::kChain ? "shorten or split the steps of the chain"
                                        : "a faster disk or a warm cache would help";
}

std::string failure_text(const StepRow& step) {
  return fmt::format(
      "{} ({})", step.name,
      step.oom_killed ? "OOM kill" : fmt::format("status {}", shell_status(*step.wait_status)));
}

std::string chain_text(const std::vector<const StepRow*>& chain) {
  std::vector<std::string> names;
  for (size_t at = 0; at < chain.size(); ++at) {
    if (chain.size() <= kNamedLinks || at < kNamedLinks - 2 || at + 1 == chain.size()) {
      names.emplace_back(base_name(chain[at]->name));
    } else if (at == kNamedLinks - 2) {
      names.push_back(fmt::format("({} more)", chain.size() - kNamedLinks + 1));
    }
  }
  return join(names, " > ");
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
  const bool has_cache = build.cache_hits + build.cache_misses > 0;
  lines.push_back({Section::kRun, "Steps",
                   fmt::format("{}, {}", build.steps,
                               has_cache ? fmt::format("cache hits {}, misses {}", build.cache_hits,
                                                       build.cache_misses)
                                         : "none through a cache")});
  if (const int64_t count = build.failed_steps; count > 0) {
    lines.push_back({Section::kRun, "Failed",
                     failure_text(build.first_failed[0]) +
                         (count > 1 ? ", " + failure_text(build.first_failed[1]) : "") +
                         (count > 2 ? fmt::format(" and {} more", count - 2) : "")});
  }
}

void add_verdict_lines(const Verdict& verdict, SummaryLines& lines) {
  const auto percent = [&verdict](Bound bound) { return 100 * verdict.share(bound); };
  lines.push_back({Section::kVerdict, "Bound by", headline(verdict) + ": " + advice(verdict)});
  lines.push_back(
      {Section::kVerdict, "  wall time",
       fmt::format(
           "{:.0f}% with every slot taken, {:.0f}% with one free, {:.0f}% run queue, {:.0f}% I/O",
           percent(Bound::kSlots), percent(Bound::kChain), percent(Bound::kCpu),
           percent(Bound::kIo))});
  lines.push_back(
      {Section::kVerdict, "  average",
       fmt::format("{:.1f} steps running{}, {:.1f} of {} cores busy", verdict.mean_running,
                   verdict.slots ? fmt::format(" at -j{}", *verdict.slots) : "",
                   verdict.mean_busy_cores, verdict.cores)});
  lines.push_back({Section::kVerdict, "Chain",
                   fmt::format("{}, inferred: {}", seconds_text(verdict.chain_seconds),
                               chain_text(verdict.chain))});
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
