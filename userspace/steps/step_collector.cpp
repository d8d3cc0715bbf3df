#include "steps/step_collector.h"

#include "base/text.h"

namespace phaseprof {
namespace {

// How long a step waits for processes that outlive its first one. mold's child exits a moment after
// mold, but a compile server never does.
constexpr Nanos kLongestLingering = std::chrono::seconds(2);
constexpr size_t kMaxFailedRecipes = 100;

}  // namespace

void StepCollector::note_root_exit(CandidatePtr candidate) {
  lingering_.push_back(std::move(candidate));
}

void StepCollector::leave(CandidatePtr candidate) {
  for (; candidate && !candidate->is_closed && --candidate->live == 0;
       candidate = CandidatePtr(candidate->parent)) {
    close(*candidate);
  }
  while (!lingering_.empty() && lingering_.back()->is_closed) {
    lingering_.pop_back();
  }
}

void StepCollector::close(Candidate& candidate) {
  // Processes that outlive this candidate no longer count towards the enclosing ones.
  for_each_undecided(candidate.parent, [&](const CandidatePtr& each) {
    each->rss_bytes -= candidate.is_container ? 0 : candidate.rss_bytes;
  });
  if (candidate.is_step()) {
    deliver(candidate.finish(options_.keeps_commands), candidate.parent.get());
  } else if (candidate.driver && !candidate.is_container && !candidate.has_driver_inside) {
    DriverRun& driver = *candidate.driver;
    driver.add_chore(candidate.errand, candidate.wall(), candidate.row.cpu_ns);
    // Whether this failure matters is known only when make ends: see end_driver().
    if (candidate.is_failed_recipe() && driver.row().end == Nanos()) {
      std::deque<FailedRecipe>& failed = failed_recipes_[driver.row().id];
      failed.push_back({candidate.finish(options_.keeps_commands), driver.commands()});
      if (failed.size() > kMaxFailedRecipes) {
        failed.pop_front();
      }
    }
  }
  candidate.is_closed = true;
  candidate.waiting.clear();
  candidate.written = {};
}

// A recipe of chores, such as `test -f config || exit 1`, is no step unless it fails the build.
// make ignores the failure of a line like `-rm old`. It has done so if it succeeded in the end, or
// if it went on to start more commands than could have been under way already.
void StepCollector::end_driver(DriverRun& run, Candidate* outer) {
  auto failed = failed_recipes_.extract(run.row().id);
  if (failed && run.row().wait_status.value_or(0) != 0) {
    for (auto& [step, commands_before] : failed.mapped()) {
      if (run.habits().keeps_going ||
          run.commands() - commands_before < run.row().slots.value_or(1)) {
        deliver(std::move(step), outer);
      }
    }
  }
  rows_.drivers.push_back(run.row());
}

void StepCollector::make_container(Candidate& candidate) {
  candidate.is_container = true;
  candidate.row.processes = {};
  for (FinishedStep& step : std::exchange(candidate.waiting, {})) {
    deliver(std::move(step), candidate.parent.get());
  }
}

void StepCollector::deliver(FinishedStep step, Candidate* outer) {
  for (; outer != nullptr && !outer->is_closed; outer = outer->parent.get()) {
    const bool is_unknown_driver = outer->origin == Candidate::Origin::kOtherProgram &&
                                   (step.is_toolchain || outer->waiting.size() >= kMaxWaitingSteps);
    if (!outer->is_container && (step.driver || is_unknown_driver)) {
      make_container(*outer);
    }
    if (!outer->is_container) {
      if (outer->waiting.size() < kMaxWaitingSteps) {
        outer->waiting.push_back(std::move(step));
      }
      return;
    }
    // The rest of a recipe that also runs a sub-make still takes one of its driver's slots.
    step.driver = step.driver ? step.driver : outer->driver;
  }
  emit(std::move(step));
}

void StepCollector::emit(FinishedStep step) {
  StepRow& row = step.row;
  row.id = next_id(last_step_);
  if (options_.is_one_build) {
    register_.add(step);
  } else if (OpenBuild* build = step.open_build.get(); build != nullptr && !build->is_closed) {
    build->steps.add(step);
    row.build_id = build->row.id;
    // A tool may change its directory, as with `make -C`, and a job starts in the runner's.
    if (!step.build->directory.empty() && !std::exchange(build->has_step_directory, true)) {
      build->row.directory = printable(step.build->directory);
    }
  }
  if (step.driver) {
    row.driver = step.driver->row().tool;
    row.driver_id = step.driver->row().id;
    std::shared_ptr<DriverRun> owner = DriverRun::charge_slots(step.driver, row.wall);
    if (!busiest_ || owner->slots_time() > busiest_->slots_time()) {
      busiest_ = std::move(owner);
    }
  }
  if (!step.command.empty()) {
    rows_.commands.push_back({row.id, std::move(step.command)});
  }
  rows_.steps.push_back(std::move(row));
}

void StepCollector::tend(Nanos time) {
  while (!lingering_.empty()) {
    const CandidatePtr candidate = lingering_.front();
    const bool is_open = !candidate->is_closed && !candidate->is_container;
    if (is_open && time - candidate->row.end < kLongestLingering) {
      break;
    }
    lingering_.pop_front();
    if (is_open) {
      close(*candidate);
      leave(candidate->parent);
    }
  }
}

}  // namespace phaseprof
