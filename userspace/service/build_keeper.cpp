#include "service/build_keeper.h"

#include <fmt/format.h>

#include "analysis/recording/window_folder.h"
#include "base/error.h"
#include "model/keys.h"

namespace phaseprof {
namespace {

// A build tool that finds nothing to do in less time than this is not listed.
constexpr Nanos kLeastIdleBuild = std::chrono::seconds(1);

Nanos end_of_window(const Recording& window) {
  return Nanos(window.counter(counter::kStartUnixNs).value_or(0)) + window.wall();
}

}  // namespace

void BuildKeeper::add_parts(const Recording& window, bool is_recovering) {
  if (window.rows().build_parts.empty()) {
    return;
  }
  const WindowWork work(window);
  const std::string run = window.fact(fact::kRun);
  for (const BuildPartRow& part : window.rows().build_parts) {
    auto build = std::ranges::find_if(open_, [&](const Open& each) {
      const BuildPartRow& latest = each.tally.latest();
      return each.run == run ? latest.id == part.id
                             : latest.key == part.key && (part.was_running || part.is_job());
    });
    if (build == open_.end()) {
      // It began before the time up to which all builds were kept.
      if (is_recovering && part.wall > part.end - Nanos(part.early_ns.value_or(0))) {
        continue;
      }
      build = open_.emplace(open_.end());
    }
    build->run = run;
    build->tally.add(window, part, work);
  }
}

void BuildKeeper::finish_one(BuildTally& tally, const std::string& cut) {
  if (tally.steps() > 0 ||
      (!tally.latest().driver.empty() && tally.end() - tally.start() >= kLeastIdleBuild)) {
    attempt([&] { finished_.push_back(tally.finish(cut)); });
  }
}

void BuildKeeper::finish_ended(const Recording& window, Nanos job_gap) {
  const std::string run = window.fact(fact::kRun);
  for (auto at = open_.begin(); at != open_.end();) {
    BuildTally& tally = at->tally;
    const BuildState state = tally.latest().state;
    // A build whose end was not seen may go on in the next pipeline. A job may pause first.
    const bool is_absent = std::ranges::none_of(
        window.rows().build_parts,
        [&](const BuildPartRow& part) { return at->run == run && part.id == tally.latest().id; });
    const bool is_gone =
        is_absent && (!tally.latest().is_job() || end_of_window(window) - tally.end() >= job_gap);
    if (state == BuildState::kEnded || (is_gone && state == BuildState::kIdle)) {
      finish_one(tally, "");
    } else if (is_gone) {
      finish_one(tally, "its end was not seen");
    } else if (tally.steps() >= kMaxSteps || tally.end() - tally.start() >= kLongestBuild) {
      finish_one(tally, fmt::format("it passed {} steps or 24 hours, and goes on as another build",
                                    kMaxSteps));
    } else {
      ++at;
      continue;
    }
    at = open_.erase(at);
  }
}

void BuildKeeper::finish_all(const std::string& reason) {
  for (Open& build : std::exchange(open_, {})) {
    finish_one(build.tally, build.tally.latest().state == BuildState::kIdle ? "" : reason);
  }
}

// Logs a problem only when it is new, since a full disk lasts.
void BuildKeeper::attempt(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    metrics_.count_build_failure();
    if (std::exchange(last_problem_, error.what()) != error.what()) {
      log_("warning: a build could not be kept: " + last_problem_);
    }
  }
}

void BuildKeeper::save(const BuildConfig& config, Nanos observed_until) {
  // Pruning comes first, so that it can make room.
  attempt([&] { archive_.prune(config.retention, now(CLOCK_REALTIME)); });
  attempt([&] {
    for (const KeptBuild& build : archive_.add(std::exchange(finished_, {}), config.json_lines)) {
      metrics_.count_build(build);
    }
  });
  archive_.mark_done_until(open_.empty() ? observed_until : open_.front().tally.first_window());
}

void BuildKeeper::recover(const BuildConfig& config) {
  // A window's name has only milliseconds.
  constexpr Nanos kNameResolution = std::chrono::milliseconds(2);
  const Nanos since = archive_.done_until().value_or(Nanos::max()) - kNameResolution;
  for (const WindowFile& file : list_windows(state_directory_)) {
    if (file.is_recording && file.start >= since) {
      attempt([&] {
        const Recording window = load_recording(file.path, kKeeperParts);
        add_parts(window, true);
        finish_ended(window, config.job_gap);
        std::ignore = archive_.add(std::exchange(finished_, {}), config.json_lines);
      });
    }
  }
  finish_all("the service was killed or crashed while it ran");
  save(config, now(CLOCK_REALTIME));
}

void BuildKeeper::add(const Recording& window, const BuildConfig& config) {
  attempt([&] { add_parts(window, false); });
  finish_ended(window, config.job_gap);
  save(config, end_of_window(window));
}

void BuildKeeper::finish(const BuildConfig& config) {
  finish_all("the service was stopped while it ran");
  save(config, now(CLOCK_REALTIME));
}

}  // namespace phaseprof
