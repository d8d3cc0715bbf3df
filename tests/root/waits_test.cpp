// What real steps wait for.
#include <fmt/format.h>

#include "analysis/recording/loading.h"
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

using namespace std::chrono_literals;

class Waiting : public ProfileTest {
 protected:
  Rows load() const { return load_recording(path("phaseprof.db")).rows(); }

  // Runs the recipes, and returns their steps in the same order.
  std::vector<StepRow> steps_of(const std::vector<std::string>& recipes, int jobs = 1) const {
    std::string makefile;
    for (size_t at = 0; at < recipes.size(); ++at) {
      makefile += fmt::format("all: t{0}\nt{0}:\n\t{1}\n", at, recipes[at]);
    }
    write("Makefile", makefile);
    run("export FIX; record -- make -j" + std::to_string(jobs));
    std::vector<StepRow> steps = load().steps;
    std::ranges::sort(steps, {}, &StepRow::start);
    return steps;
  }

  static Nanos waited(const Waits& waits, WaitReason reason) {
    return Nanos(waits.at(raw(reason)).value_or(-1));
  }

  // Of all but the disk, for which any program may have to wait as it starts.
  static Nanos other_waits(const Waits& waits, std::optional<WaitReason> except) {
    Nanos sum{};
    for (size_t at = 0; at < waits.size(); ++at) {
      const auto reason = static_cast<WaitReason>(at);
      sum += reason == except || reason == WaitReason::kDisk ? Nanos() : waited(waits, reason);
    }
    return sum;
  }

  // The kernel never ends a wait early, so the least length holds on a machine of any speed.
  static void expect_wait(const StepRow& step, WaitReason reason, Nanos least = 250ms) {
    EXPECT_GE(waited(step.wait_ns, reason), is_in_guest() ? 1ns : least);
    EXPECT_LT(other_waits(step.wait_ns, reason), waited(step.wait_ns, reason) / 2);
    EXPECT_LE(other_waits(step.wait_ns, {}) + waited(step.wait_ns, WaitReason::kDisk), step.wall);
  }
};

TEST_F(Waiting, TheReasonFollowsFromTheCallAndItsDescriptors) {
  const std::vector<std::pair<std::string, WaitReason>> cases = {
      {"read tcp", WaitReason::kNetwork},     {"read pipe", WaitReason::kPipe},
      {"read pair", WaitReason::kPipe},       {"poll tcp", WaitReason::kNetwork},
      {"poll pipe", WaitReason::kPipe},       {"poll nothing", WaitReason::kSleep},
      {"select tcp", WaitReason::kNetwork},   {"select pipe", WaitReason::kPipe},
      {"select nothing", WaitReason::kSleep}, {"epoll tcp", WaitReason::kNetwork},
      {"epoll pipe", WaitReason::kPipe},      {"epoll nothing", WaitReason::kSleep},
      {"briefly", WaitReason::kSleep},        {"threads-poll tcp", WaitReason::kNetwork}};
  std::vector<std::string> recipes;
  recipes.reserve(cases.size());
  for (const auto& [arguments, reason] : cases) {
    recipes.push_back("$$FIX/waits " + arguments);
  }
  const std::vector<StepRow> steps = steps_of(recipes);
  ASSERT_EQ(steps.size(), cases.size());
  for (size_t at = 0; at < cases.size(); ++at) {
    SCOPED_TRACE(cases[at].first);
    // An idle thread that wakes on a busy machine waits for a CPU, and that is no wait of the step.
    expect_wait(steps[at], cases[at].second, cases[at].first.starts_with("threads") ? 30ms : 200ms);
  }
}

TEST_F(Waiting, APipelineWaitsOnceAndForItsSource) {
  const std::vector<StepRow> steps = steps_of({"x=$$($$FIX/waits poll tcp | sort | sort)"});
  expect_wait(steps.at(0), WaitReason::kNetwork, 100ms);
}

TEST_F(Waiting, AStepDoesNotWaitWhileAnyOfItRuns) {
  const std::vector<StepRow> steps =
      steps_of({"$$FIX/waits threads-work", "x=$$($$FIX/waits threads-work | sort)"});
  ASSERT_EQ(steps.size(), 2);
  for (const StepRow& step : steps) {
    EXPECT_GE(other_waits(step.wait_ns, {}), 0ns);
    EXPECT_LT(other_waits(step.wait_ns, {}), step.wall / 10);
  }
}

TEST_F(Waiting, ALockThatAnotherStepHolds) {
  run("mkfifo held");
  const std::vector<StepRow> steps = steps_of(
      {"flock guard sh -c 'echo >held; until grep -q -- \"-> FLOCK.*:$$(stat -c %i guard) \" "
       "/proc/locks; do :; done; sleep 0.6'",
       "read x <held; flock guard $$FIX/opens print"},
      2);
  EXPECT_GE(waited(steps.at(1).wait_ns, WaitReason::kLock), 600ms);
  EXPECT_EQ(waited(steps.at(0).wait_ns, WaitReason::kLock), 0ns);
}

TEST_F(Waiting, WritesThatMustReachTheDisk) {
  if (run("stat -f -c %T .") == "tmpfs\n") {
    GTEST_SKIP() << "the test's folder is not on a disk";
  }
  const std::vector<StepRow> steps = steps_of({"dd if=/dev/zero of=a bs=4k count=50 oflag=sync"});
  EXPECT_GT(waited(steps.at(0).wait_ns, WaitReason::kDisk), other_waits(steps.at(0).wait_ns, {}));
}

TEST_F(Waiting, OffCpuStacksShowTheCallThatWaitedAndNotItsParent) {
  run("record --off-cpu -- sh -c 'x=$($FIX/waits read tcp); $FIX/waits threads-work'");
  const Folded stacks = folded("--off-cpu");
  EXPECT_GE(stacks.count("waits;wait:network;_start;*wait_in_read*"),
            is_in_guest() ? 10'000 : 200'000)
      << stacks.excerpt();
  EXPECT_EQ(stacks.count("*idle_in*"), 0) << stacks.excerpt();
  EXPECT_EQ(stacks.count("*sh;wait:pipe;*"), 0) << stacks.excerpt();
}

TEST_F(Waiting, TheServiceCountsThem) {
  write("service.toml", "[markers]\ndefault_presets = false\n");
  write("Makefile", "all:\n\tsleep 0.5; " + fixture_path("opens") + " print\n");
  run(R"script(make_group; start_service; in_group make
      wait_until metric_reaches 'step_wait_seconds_total.reason="sleep"' 0.3
      test $(metric 'step_wait_seconds_total.reason="network"') = 0; stop_service)script");
}

}  // namespace
}  // namespace phaseprof::test
