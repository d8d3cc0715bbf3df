#include "analysis/history/build_tally.h"

#include <fmt/format.h>

#include <numeric>

#include "analysis/builds/explanation.h"
#include "analysis/causes/top_causes.h"
#include "analysis/recording/build_folder.h"
#include "analysis/totals/phase_totals.h"
#include "base/exit_status.h"
#include "base/text.h"
#include "model/category_cpu.h"
#include "model/keys.h"

namespace phaseprof {

void BuildTally::add_part(const Recording& window, const BuildPartRow& part) {
  const Nanos window_start(window.counter(counter::kStartUnixNs).value_or(0));
  const std::string run = window.fact(fact::kRun);
  const Nanos end = window_start + part.end - Nanos(part.early_ns.value_or(0));
  if (id_.empty()) {
    first_window_ = window_start;
    start_ = std::max(end - part.wall, window_start);
    misses_start_ = part.was_running || end - part.wall < window_start;
    id_ = make_build_id(start_, fmt::format("{} {}", run, raw(part.id)));
    facts_ = window.rows().facts;
    latest_ = part;
  } else if (run != run_) {
    was_reloaded_ = was_reloaded_ || part.was_running;
  } else if (part.id == latest_.id && !was_reloaded_) {
    latest_ = part;
  }
  // A new pipeline knows less of a build that it found running than the first one did.
  latest_.id = part.id;
  latest_.state = part.state;
  latest_.driver = latest_.driver.empty() ? part.driver : latest_.driver;
  run_ = run;
  end_ = std::max({end_, end, start_});
  wait_status_ =
      wait_status_.value_or(0) == 0 && part.wait_status ? part.wait_status : wait_status_;
  windows_ += fmt::format("{} {};", window_name(window_start), raw(part.id));
}

void BuildTally::add_programs(const Selection& own) {
  constexpr size_t kMaxToolchains = 32;
  const Recording& window = own.recording();
  add_to(cpu_, cpu_by_category(own));
  absl::flat_hash_set<ProcessId> ended;
  int64_t& largest = counters_[counter::kLargestProcessBytes];
  for (const ExecRow* exec : own.execs()) {
    if (window.process(exec->process_id).wait_status) {
      ended.insert(exec->process_id);
    }
    largest = std::max(largest, exec->inherited ? 0 : exec->used.peak_rss_bytes.value_or(0));
  }
  counters_[counter::kProcesses] += std::ssize(ended);
  ExecId previous{};
  for (const PhaseRow* phase : own.phases()) {
    if (std::exchange(previous, phase->exec_id) != phase->exec_id &&
        toolchains_.size() < kMaxToolchains) {
      const ExecRow& exec = window.exec(phase->exec_id);
      toolchains_.insert(exec.tool + (exec.version.empty() ? "" : " " + exec.version));
    }
  }
}

void BuildTally::add(const Recording& window, const BuildPartRow& part, const WindowWork& work) {
  add_part(window, part);
  merger_.add(window, {{part.id}, false});
  const Selection own(window, {.builds = {part.id}}, Selection::Unmatched::kAllow);
  causes_.add(own);
  add_programs(own);
  neighbours_.add(work.beside({&part.id, 1}, {part.end - part.wall, part.end}));
  // Whose events were lost is not known, so every build of the window says that it may lack some.
  for (const auto& [name, value] : window.rows().counters) {
    if (name.starts_with(counter::kLostSamples) || name.starts_with(counter::kLostEvents)) {
      counters_[name] += value;
    } else if (name == counter::kCpus) {
      counters_[name] = value;
    }
  }
}

Rows BuildTally::make_head(const KeptBuild& entry, const std::string& cut) {
  Rows head{.facts = facts_, .neighbours = neighbours_.finish()};
  std::erase_if(head.facts, [](const FactRow& row) {
    return row.key == fact::kRun || row.key == fact::kTarget;
  });
  const std::string job = latest_.is_job() ? " (" + latest_.key + ")" : "";
  head.facts.insert(
      head.facts.end(),
      {{fact::kTarget, describe_build(entry.driver, entry.directory, entry.user) + job},
       {fact::kBuild, id_},
       {fact::kWindows, windows_}});
  for (size_t at = 0; at < cpu_.size(); ++at) {
    counters_[fmt::format("{}{}", counter::kCategoryCpuNs, kCategories[at])] = cpu_[at];
  }
  head.counters = {{counter::kStartUnixNs, entry.start_unix_ns},
                   {counter::kWallNs, entry.wall.count()},
                   {counter::kRssOutsideStepsBytes, latest_.rss_outside_steps_bytes}};
  for (const auto& [name, value] : {std::pair(counter::kExitStatus, entry.exit_status),
                                    {counter::kUsableCpus, latest_.usable_cpus},
                                    {counter::kUsableMemoryBytes, latest_.usable_memory_bytes}}) {
    if (value) {
      counters_[name] = *value;
    }
  }
  for (const auto& [name, value] : counters_) {
    head.counters.push_back({name, value});
  }
  if (misses_start_) {
    head.warnings.push_back({"this build is cut: its start came before this record of it"});
  }
  if (!cut.empty()) {
    head.warnings.push_back({"this build is cut: " + cut});
  }
  if (was_reloaded_) {
    head.warnings.push_back(
        {"the service was reloaded during this build, so the steps that ran then end early"});
  }
  BuildPartRow& whole = head.build_parts.emplace_back(latest_);
  whole.end = whole.wall = entry.wall;
  whole.early_ns.reset();
  whole.owner.emplace("user", entry.user);
  for (const TopCause& cause : top_causes(causes_.finish(), kKeptCauses)) {
    head.causes.push_back({cause.kind, cause.name, std::llround(cause.cpu_seconds * 1e9),
                           cause.samples, cause.steps});
  }
  return head;
}

FinishedBuild BuildTally::finish(const std::string& cut) {
  KeptBuild entry{.id = id_,
                  .start_unix_ns = start_.count(),
                  .wall = end_ - start_,
                  .cpu_ns = std::accumulate(cpu_.begin(), cpu_.end(), int64_t{0}),
                  .driver = latest_.driver,
                  .directory = latest_.directory,
                  .user = user_name(latest_.uid),
                  .owner = latest_.owner,
                  .toolchains = join({toolchains_.begin(), toolchains_.end()}, ", "),
                  .is_cut = misses_start_ || !cut.empty()};
  if (cut.empty() && wait_status_) {
    entry.exit_status = shell_status(*wait_status_);
  }
  Recording recording = merger_.finish_build(make_head(entry, cut));
  const Selection all(recording);
  StepTally steps;
  steps.add(all);
  const Explanation sums = steps.finish(recording, {});
  entry.peak_rss_bytes = sums.peak_rss_bytes;
  entry.steps = sums.steps;
  entry.failed_steps = sums.failed_steps;
  entry.cache_hits = sums.cache_hits;
  entry.cache_misses = sums.cache_misses;
  if (const std::optional<Verdict> verdict = find_verdict(all)) {
    entry.bound = kBoundNames.at(raw(verdict->bound));
    // A job's first tool is often only its configure script.
    entry.driver = latest_.is_job() && !verdict->driver.empty() ? verdict->driver : entry.driver;
  }
  return {std::move(entry), std::move(recording)};
}

}  // namespace phaseprof
