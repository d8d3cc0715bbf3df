#include "analysis/advice/scheduling.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/builds/critical_path.h"
#include "analysis/builds/replay.h"

namespace phaseprof {
namespace {

// How many steps are tried for splitting, and how many for an earlier start.
constexpr size_t kTriedSteps = 3;
constexpr double kMebibyte = 1 << 20;

std::string how_to_split(const StepRow& step) {
  if (step.kind != StepKind::kCompile) {
    return "Divide its work between two rules that can run side by side, or give it more threads.";
  }
  const bool is_rust = step.tool == "rustc";
  return fmt::format(
      "Move about half of the code of {} to a {} of its own, so that the two compile side by side.",
      is_rust || step.source.empty() ? step.name : step.source,
      is_rust               ? "crate"
      : step.driver == "go" ? "package"
                            : "source file");
}

class ScheduleAdviser {
 public:
  ScheduleAdviser(const BuildRows& build, const Verdict& verdict)
      : build_(build),
        verdict_(verdict),
        graph_(make_task_graph(build)),
        path_(find_critical_path(graph_)),
        baseline_(replay({})) {}

  void split_steps() {
    const auto can_split = [](const BuildTask& task) {
      return task.step->stage != Stage::kConfigure;
    };
    const auto length = [this](TaskIndex at) { return to_seconds(graph_.tasks[at].step->wall); };
    for (const TaskIndex at : steps_with_most(
             can_split, [&](TaskIndex each) { return length(each) - path_.slack_seconds[each]; })) {
      const StepRow& step = *graph_.tasks[at].step;
      add(saving_of({.split = at}),
          {.kind = "split_step",
           .subject = step.name,
           .action = fmt::format("split {} in two", step.name),
           .is_conditional = true,
           .why = fmt::format("It takes {:.1f} s, and slots stand free while the build waits for "
                              "it. The saving is for two equal halves that repeat no work.",
                              length(at)),
           .how = how_to_split(step),
           .steps = 1,
           .step_glob = step.name});
    }
  }

  void start_steps_earlier() {
    // Starting a step earlier cannot save more than the path that begins with it takes.
    const auto could_matter = [this](const BuildTask& task) {
      return is_worthwhile(path_.remaining_seconds[&task - graph_.tasks.data()], build_);
    };
    // When the build would end if everything after the step started at once.
    const auto earliest_end = [this](TaskIndex at) {
      return to_seconds(graph_.tasks[at].start) + path_.remaining_seconds[at];
    };
    for (const TaskIndex at : steps_with_most(could_matter, earliest_end)) {
      const StepRow& step = *graph_.tasks[at].step;
      add(saving_of({.promoted = at}),
          {.kind = "start_earlier",
           .subject = step.name,
           .action = fmt::format("start {} earlier", step.name),
           .why =
               fmt::format("It takes {:.1f} s, but started only {:.1f} s into the build, after "
                           "other steps had taken the slots. The build then ends with slots free.",
                           to_seconds(step.wall), to_seconds(step.start() - build_.whole.start)),
           .how = "Most build tools start steps in the order in which they are listed. Put it, or "
                  "its source file or its target, first in its list.",
           .steps = 1,
           .step_glob = step.name});
    }
  }

  void drop_ordering() {
    if (verdict_.held_step == nullptr) {
      return;
    }
    add(verdict_.ordering_seconds.value_or(0),
        {.kind = "drop_ordering",
         .subject = verdict_.held_step->name,
         .action = ordering_remedy(verdict_),
         .is_conditional = !verdict_.is_cmake_makefiles,
         .why = fmt::format("Steps such as {} waited, with a slot free, for steps whose files they "
                            "never read.",
                            verdict_.held_step->name),
         .how =
             verdict_.is_cmake_makefiles
                 ? "CMake's makefiles compile nothing of a target until every target that it "
                   "links to is finished. Its Ninja generator does not wait for that: configure a "
                   "new build directory with `cmake -G Ninja`."
                 : "Look for prerequisites that the rule does not use, order-only dependencies, "
                   "ninja pools, .NOTPARALLEL, and loops that run one command after another. "
                   "Keep any ordering that guards something other than a file, such as memory."});
  }

  void lift_inner_limit() {
    if (const std::optional<InnerLimit>& limit = verdict_.inner_limit) {
      const bool is_lost = limit->driver->jobserver == Jobserver::kLost;
      add(limit->lost_seconds,
          {.kind = is_lost ? "lost_jobserver" : "share_jobserver",
           .subject = limit->driver->directory.empty() ? "." : limit->driver->directory,
           .action = fmt::format("let the inner {} use the build's job slots", limit->driver->tool),
           .why =
               fmt::format("The {}, so it runs {} at a time while the build has slots free.",
                           inner_limit_text(*limit),
                           limit->slots == 1 ? "one step" : fmt::format("{} steps", limit->slots)),
           .how = fmt::format("In the rule that starts it, {}.", inner_limit_remedy(*limit))});
    }
  }

  void raise_jobs(int slots, Measure budget_bytes) {
    // More steps that wait for one lock or one server would only wait for longer.
    if (verdict_.bound == Bound::kWaiting && verdict_.waiting &&
        verdict_.waiting->reason != WaitReason::kSleep) {
      return;
    }
    const auto fits = [&](const ReplayResult& result) {
      return !budget_bytes || result.peak_rss_bytes <= *budget_bytes;
    };
    int best_jobs = slots;
    ReplayResult best = baseline_;
    for (const int64_t tried : std::set{build_.cores, int64_t{2} * slots, int64_t{4} * slots}) {
      if (tried <= slots || tried > INT32_MAX) {
        continue;
      }
      int jobs = static_cast<int>(tried);
      ReplayResult result = replay({.jobs = jobs});
      if (!fits(result)) {
        jobs = most_jobs_within(*budget_bytes, best_jobs, jobs);
        result = replay({.jobs = jobs});
      }
      if (fits(result) && is_worthwhile(best.wall_seconds - result.wall_seconds, build_)) {
        best_jobs = jobs;
        best = result;
      }
    }
    add(baseline_.wall_seconds - best.wall_seconds,
        {.kind = "raise_jobs",
         .subject = fmt::format("-j{}", best_jobs),
         .action = fmt::format("build with -j{}", best_jobs),
         .why = fmt::format("At -j{}, steps were ready but had no slot, while only {:.1f} of {} "
                            "cores were busy.",
                            slots, verdict_.mean_busy_cores, build_.cores),
         .how = fmt::format("Give the build tool {} jobs. It would then need at most {:.0f} MiB.",
                            best_jobs, static_cast<double>(best.peak_rss_bytes) / kMebibyte)});
  }

  // This advice saves memory, and usually costs time.
  void lower_jobs(int64_t budget_bytes, int64_t peak_rss_bytes) {
    const int slots = verdict_.slots.value_or(static_cast<int>(build_.steps.size()));
    const int jobs = most_jobs_within(budget_bytes, 1, slots);
    const ReplayResult result = replay({.jobs = jobs});
    if (jobs >= slots || result.peak_rss_bytes > budget_bytes) {
      return;
    }
    const auto mebibytes = [](int64_t bytes) { return static_cast<double>(bytes) / kMebibyte; };
    advice_.insert(
        advice_.begin(),
        {.kind = "lower_jobs",
         .subject = fmt::format("-j{}", jobs),
         .action = fmt::format("build with -j{}, to stay within memory", jobs),
         .saves_wall_seconds = baseline_.wall_seconds - result.wall_seconds,
         .why = fmt::format("The build used {:.0f} MiB at once, and has {:.0f} MiB.",
                            mebibytes(peak_rss_bytes), mebibytes(budget_bytes)),
         .how = fmt::format("Give the build tool {} job{}. It would then need at most {:.0f} MiB.",
                            jobs, jobs == 1 ? "" : "s", mebibytes(result.peak_rss_bytes)),
         .is_replayed = true});
  }

  void sort() {
    std::ranges::stable_sort(advice_, std::greater(), [](const Advice& each) {
      return *each.saves_wall_seconds * (each.is_conditional ? 0.5 : 1);
    });
  }

  std::vector<Advice> take() { return std::move(advice_); }

 private:
  ReplayResult replay(const Scenario& scenario) const {
    return replay_build(build_, graph_, scenario);
  }

  double saving_of(const Scenario& scenario) const {
    return baseline_.wall_seconds - replay(scenario).wall_seconds;
  }

  void add(double saved_seconds, Advice advice) {
    if (is_worthwhile(saved_seconds, build_)) {
      advice.saves_wall_seconds = saved_seconds;
      advice.is_replayed = true;
      advice_.push_back(std::move(advice));
    }
  }

  // The few steps with the greatest `key`, among those that `is_eligible`.
  template <typename IsEligible, typename Key>
  std::vector<TaskIndex> steps_with_most(const IsEligible& is_eligible, const Key& key) const {
    std::vector<TaskIndex> steps;
    for (TaskIndex at = 0; at < graph_.tasks.size(); ++at) {
      if (graph_.tasks[at].step != nullptr && is_eligible(graph_.tasks[at])) {
        steps.push_back(at);
      }
    }
    const size_t count = std::min(steps.size(), kTriedSteps);
    std::ranges::partial_sort(steps, steps.begin() + count, std::greater(), key);
    steps.resize(count);
    return steps;
  }

  // The highest -j from `least` to `most` whose peak fits, or else `least`.
  int most_jobs_within(int64_t budget_bytes, int least, int most) const {
    while (least < most) {
      const int middle = most - (most - least) / 2;
      if (replay({.jobs = middle}).peak_rss_bytes <= budget_bytes) {
        least = middle;
      } else {
        most = middle - 1;
      }
    }
    return least;
  }

  const BuildRows& build_;
  const Verdict& verdict_;
  TaskGraph graph_;
  CriticalPath path_;
  ReplayResult baseline_;
  std::vector<Advice> advice_;
};

}  // namespace

std::vector<Advice> advise_scheduling(const BuildRows& build, const Verdict& verdict,
                                      Measure memory_budget_bytes, Measure peak_rss_bytes) {
  if (!build.has_graph()) {
    return {};
  }
  ScheduleAdviser adviser(build, verdict);
  adviser.drop_ordering();
  adviser.lift_inner_limit();
  adviser.start_steps_earlier();
  adviser.split_steps();
  const bool lacks_memory = memory_budget_bytes && peak_rss_bytes > memory_budget_bytes;
  if (verdict.slots && !lacks_memory) {
    adviser.raise_jobs(*verdict.slots, memory_budget_bytes);
  }
  adviser.sort();
  if (lacks_memory) {
    adviser.lower_jobs(*memory_budget_bytes, *peak_rss_bytes);
  }
  return adviser.take();
}

std::string ordering_remedy(const Verdict& verdict) {
  if (verdict.is_cmake_makefiles) {
    return "use CMake's Ninja generator";
  }
  if (verdict.driver == "ninja") {
    return "widen the pool, or drop unused dependencies";
  }
  return verdict.driver.empty() ? "run independent commands side by side"
                                : "drop the dependencies that no file needs";
}

std::string inner_limit_text(const InnerLimit& limit) {
  const DriverRow& driver = *limit.driver;
  return fmt::format(
      "inner {}{}{} {}", driver.tool, driver.directory.empty() ? "" : " in " + driver.directory,
      limit.others > 0 ? fmt::format(" (and {} more)", limit.others) : "",
      driver.jobserver == Jobserver::kLost ? "has lost the jobserver"
                                           : fmt::format("has its own -j{}", limit.slots));
}

std::string inner_limit_remedy(const InnerLimit& limit) {
  if (limit.driver->tool != "make") {
    return "give it more jobs";
  }
  return limit.driver->jobserver == Jobserver::kLost
             ? "call it as $(MAKE), or put + before the command"
             : "call it as $(MAKE), without a -j";
}

}  // namespace phaseprof
