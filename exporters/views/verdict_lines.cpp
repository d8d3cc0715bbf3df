#include "exporters/views/verdict_lines.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/advice/scheduling.h"
#include "base/text.h"
#include "exporters/encoding/units.h"
#include "exporters/views/neighbour_lines.h"

namespace phaseprof {
namespace {

constexpr size_t kNamedLinks = 4;
constexpr size_t kStepNameCharacters = 60;
// A finding that is not the verdict gets a line if it costs this share of the wall time, and at
// least this long.
constexpr double kNotableWallShare = 0.1;
constexpr double kNotableSeconds = 0.25;

// In the order of WaitReason.
constexpr std::array<std::string_view, kWaitReasonNames.size()> kWaitTexts = {
    "waiting for the network", "waiting for a lock",        "waiting on a pipe", "sleeping",
    "waiting for the disk",    "waiting for something else"};
constexpr std::array<std::string_view, kWaitReasonNames.size()> kWaitRemedies = {
    "cache or prefetch what is fetched, or speed up the server",
    "find what holds the lock, and hold it for less time",
    "speed up what is at its other end",
    "remove or shorten the sleeps",
    "a faster disk or a warm cache would help",
    "record --off-cpu shows for what"};

bool is_notable(double seconds, const Verdict& verdict) {
  return seconds >= std::max(kNotableSeconds, kNotableWallShare * verdict.wall_seconds);
}

// A path is cut to its last part, but a name such as "build script of a/b" stays whole.
std::string short_step_name(const std::string& name) {
  return shorten(name.find(' ') == std::string::npos ? base_name(name) : name, kStepNameCharacters);
}

bool has_idle_cores(const Verdict& verdict) {
  return verdict.mean_busy_cores < 0.8 * static_cast<double>(verdict.cores);
}

std::string slots_headline(const Verdict& verdict) {
  if (verdict.is_inner_limit_the_bound) {
    return fmt::format("an inner {}'s slots: {}", verdict.inner_limit->driver->tool,
                       inner_limit_remedy(*verdict.inner_limit));
  }
  if (!has_idle_cores(verdict)) {
    return "all slots busy: it needs more cores, or less work";
  }
  return verdict.more_jobs_seconds.value_or(verdict.wall_seconds) > 0.05 * verdict.wall_seconds
             ? "all slots busy: a higher -j would help"
             : "all slots busy: but too few steps are independent for a higher -j to help";
}

std::string chain_headline(const Verdict& verdict) {
  const auto longest = std::ranges::max_element(verdict.chain, {}, &StepRow::wall);
  if (longest != verdict.chain.end() && (*longest)->stage == Stage::kConfigure &&
      to_seconds((*longest)->wall) > verdict.chain_seconds / 2) {
    return "a serial chain: most of it is the configure stage, whose results can be cached";
  }
  return "a serial chain: shorten or split the steps of the chain";
}

// A local server that is reached over TCP looks like the network to the steps that wait for it.
bool waits_for_daemon(const Verdict& verdict) {
  return verdict.daemon != nullptr && verdict.waiting &&
         verdict.waiting->reason == WaitReason::kNetwork &&
         to_seconds(Nanos(verdict.daemon->cpu_ns.value_or(0))) > verdict.waiting->seconds / 4;
}

std::string headline(const Verdict& verdict) {
  const size_t reason = raw(verdict.waiting ? verdict.waiting->reason : WaitReason::kOther);
  switch (verdict.bound) {
    case Bound::kSlots:
      return slots_headline(verdict);
    case Bound::kChain:
      return chain_headline(verdict);
    case Bound::kCpu:
      return has_idle_cores(verdict) ? "waiting for a CPU: other work, or a quota, took the cores"
                                     : "waiting for a CPU: it needs more cores, not more slots";
    case Bound::kIo:
      return "I/O: a faster disk or a warm cache would help";
    case Bound::kWaiting:
      if (waits_for_daemon(verdict)) {
        return "waiting for a local server: record that too, to see what it did";
      }
      return fmt::format("{}: {}", kWaitTexts.at(reason), kWaitRemedies.at(reason));
    case Bound::kOrdering:
      return "ordering that no file needs: " + ordering_remedy(verdict);
    default:
      return fmt::format("unknown: {:.0f}% of the wall time is {}",
                         100 * verdict.share(Bound::kUnknown),
                         verdict.daemon != nullptr ? "outside any step, while a server did the work"
                         : verdict.tool_work && !verdict.tool_work->tool.empty()
                             ? "outside any step, in the build tool itself"
                             : "outside any step, in the command itself");
  }
}

// The first four bounds are always given, and the others only if they are at least 1%.
std::string shares_text(const Verdict& verdict) {
  constexpr std::array<std::string_view, kBoundNames.size()> kTexts = {
      "with every slot taken", "with one free", "run queue",    "I/O",
      "other waits",           "ordering",      "outside steps"};
  std::vector<std::string> pieces;
  for (size_t at = 0; at < kTexts.size(); ++at) {
    if (at <= raw(Bound::kIo) || verdict.shares[at] >= 0.005) {
      pieces.push_back(fmt::format("{:.0f}% {}", 100 * verdict.shares[at], kTexts[at]));
    }
  }
  return join(pieces, ", ");
}

std::string tool_work_text(const ToolWork& work) {
  std::string text = seconds_text(work.idle_seconds);
  if (work.before_first_step_seconds > work.idle_seconds / 2) {
    text +=
        fmt::format(", of which {} before the first", seconds_text(work.before_first_step_seconds));
  }
  // Only what could account for much of that time is named.
  const double least = work.idle_seconds / 4;
  if (work.shell_calls_seconds > std::max(least, work.cpu_seconds)) {
    text += fmt::format("; {} ran {} $(shell) calls, which took {}", work.tool, work.shell_calls,
                        seconds_text(work.shell_calls_seconds));
  } else if (work.chores_seconds > std::max(least, work.cpu_seconds)) {
    text += fmt::format("; {} ran {} small commands, which took {}", work.tool, work.chores,
                        seconds_text(work.chores_seconds));
  } else if (work.cpu_seconds > least) {
    text += fmt::format("; {} itself used {} of CPU", work.tool, seconds_text(work.cpu_seconds));
  }
  return text;
}

std::string daemon_text(const DaemonRow& daemon) {
  return fmt::format(
      "{} (pid {}) did work that is not recorded{}; add --include {} to record", daemon.name,
      daemon.pid,
      daemon.cpu_ns ? ", with " + seconds_text(to_seconds(Nanos(*daemon.cpu_ns))) + " of CPU" : "",
      daemon.pid);
}

std::string ordering_text(const Verdict& verdict) {
  const double seconds = verdict.ordering_seconds.value_or(0);
  return fmt::format(
      "{}: {} waited for steps whose files it never read{}",
      is_notable(seconds, verdict) ? seconds_text(seconds) + " lost" : "little lost on these cores",
      short_step_name(verdict.held_step->name),
      verdict.bound != Bound::kOrdering ? "; " + ordering_remedy(verdict) : "");
}

std::string stages_text(const StageTotals& stages) {
  std::vector<std::string> pieces;
  for (const StageTotal& total : stages) {
    if (total.steps > 0) {
      pieces.push_back(fmt::format("{} {}", kStageNames.at(raw(total.stage)),
                                   seconds_text(to_seconds(total.wall))));
    }
  }
  return pieces.size() > 1 ? join(pieces, ", ") : "";
}

// Each finding, with the seconds that rank it. The one that explains the verdict comes first.
std::vector<std::pair<double, SummaryLine>> findings_of(const Verdict& verdict) {
  std::vector<std::pair<double, SummaryLine>> found;
  const auto add = [&](Bound bound, double seconds, const char* heading, std::string text) {
    if (verdict.bound == bound || is_notable(seconds, verdict)) {
      found.emplace_back(verdict.bound == bound ? HUGE_VAL : seconds,
                         SummaryLine{SummaryLine::Section::kVerdict, heading, std::move(text)});
    }
  };
  const auto seconds_in = [&](Bound bound) { return verdict.share(bound) * verdict.wall_seconds; };
  if (verdict.held_step != nullptr) {
    add(Bound::kOrdering, verdict.ordering_seconds.value_or(0), "Ordering", ordering_text(verdict));
  }
  if (const std::optional<InnerLimit>& limit = verdict.inner_limit) {
    add(verdict.bound, 0, "Inner limit",
        fmt::format("{} lost: the {}{}", seconds_text(limit->lost_seconds),
                    inner_limit_text(*limit),
                    verdict.is_inner_limit_the_bound ? "" : "; " + inner_limit_remedy(*limit)));
  }
  if (const std::optional<Waiting>& waiting = verdict.waiting) {
    add(Bound::kWaiting, seconds_in(Bound::kWaiting), "Waits",
        fmt::format("{} in all {}; the longest is {}, with {}", seconds_text(waiting->seconds),
                    waits_for_daemon(verdict) ? "waiting for that server or the network"
                                              : kWaitTexts.at(raw(waiting->reason)),
                    short_step_name(waiting->waiter), seconds_text(waiting->waiter_seconds)));
  }
  if (verdict.tool_work) {
    add(Bound::kUnknown, verdict.tool_work->idle_seconds, "No step for",
        tool_work_text(*verdict.tool_work));
  }
  std::ranges::stable_sort(found, std::greater(), [](const auto& each) { return each.first; });
  return found;
}

}  // namespace

std::string chain_text(const std::vector<const StepRow*>& chain) {
  std::vector<std::string> names;
  for (size_t at = 0; at < chain.size(); ++at) {
    if (chain.size() <= kNamedLinks || at < kNamedLinks - 2 || at + 1 == chain.size()) {
      names.push_back(short_step_name(chain[at]->name));
    } else if (at == kNamedLinks - 2) {
      names.push_back(fmt::format("({} more)", chain.size() - kNamedLinks + 1));
    }
  }
  return join(names, " > ");
}

void add_verdict_lines(const Verdict& verdict, SummaryLines& lines) {
  const auto add = [&lines](const char* heading, std::string text) {
    lines.push_back({SummaryLine::Section::kVerdict, heading, std::move(text)});
  };
  add("Bound by", headline(verdict));
  if (verdict.chain.empty()) {
    return;
  }
  add("  wall time", shares_text(verdict));
  add("  average",
      fmt::format("{:.1f} steps running{}, {:.1f} of {} cores busy", verdict.mean_running,
                  verdict.slots ? fmt::format(" at -j{}", *verdict.slots) : "",
                  verdict.mean_busy_cores, verdict.cores));
  const char* doubt = verdict.is_chain_inferred         ? ", inferred"
                      : verdict.steps_missing_reads > 0 ? " or more"
                                                        : "";
  add("Chain", fmt::format("{}{}: {}", seconds_text(verdict.chain_seconds), doubt,
                           chain_text(verdict.chain)));
}

SummaryLines finding_lines(const Explanation& build) {
  using enum SummaryLine::Section;
  SummaryLines lines;
  if (!build.daemons.empty()) {
    lines.push_back(
        {kVerdict, "Outside",
         daemon_text(*std::ranges::max_element(build.daemons, {}, &DaemonRow::cpu_ns))});
  }
  if (const std::optional<Verdict>& verdict = build.verdict) {
    add_neighbour_lines(build, lines);
    if (const int64_t count = verdict->steps_missing_reads; count > 0) {
      lines.push_back({kVerdict, "  unsure",
                       fmt::format("{} step{} may have read more files than were seen{} {}", count,
                                   count == 1 ? "" : "s", count == 1 ? ":" : "; in one case,",
                                   verdict->missed_reads)});
    }
    for (auto& [seconds, line] : findings_of(*verdict)) {
      lines.push_back(std::move(line));
    }
  }
  if (std::string stages = stages_text(build.stages); !stages.empty()) {
    lines.push_back({kVerdict, "Stages", std::move(stages)});
  }
  return lines;
}

}  // namespace phaseprof
