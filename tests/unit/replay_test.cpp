// Constructed events, through the recorder and the analysis.
#include "tests/unit/replay.h"

#include <rapidcheck.h>

#include <csignal>

#include "analysis/totals/phase_totals.h"
#include "analysis/totals/summary.h"
#include "tests/support/shell.h"

namespace phaseprof::test {
namespace {

TEST(Replays, ASpanInAnotherHasItAsParentAndTakesItsOwnTimeFromIt) {
  Replay replay;
  replay.start(1);
  replay.hit(kEnterA, 1);
  replay.hit(kEnterB, 2, 0, 500);
  replay.hit(kLeaveB, 2, 0, 300);
  replay.hit(kLeaveA, 1);
  replay.exit();
  const std::vector<PhaseRow> phases = replay.finish().phases;
  ASSERT_EQ(phases.size(), 2);
  EXPECT_EQ(phases[0].parent_id, phases[1].id);
  EXPECT_EQ(phases[0].used.peak_rss_bytes, 300);
  EXPECT_EQ(phases[1].used.peak_rss_bytes, 500);
  EXPECT_EQ(phases[1].used.cpu_ns, 3'000'000);
  EXPECT_EQ(phases[1].self_cpu_ns, 2'000'000);
}

TEST(Replays, SpansSayHowTheyEnded) {
  Replay replay;
  replay.start(1);
  replay.hit(kEnterA, 1);
  replay.hit(kEnterB, 2);
  replay.hit(kLeaveA, 1);
  replay.hit(kEnterB, 1);
  replay.exit(SIGKILL);
  std::vector<PhaseEnding> endings;
  for (const PhaseRow& phase : replay.finish().phases) {
    endings.push_back(phase.ending);
  }
  EXPECT_THAT(endings, testing::ElementsAre(PhaseEnding::kUnwound, PhaseEnding::kReturned,
                                            PhaseEnding::kKilled));
}

TEST(Replays, WhateverTheHitsThePartsAddUp) {
  EXPECT_TRUE(rc::check([](const std::vector<std::array<uint8_t, 3>>& hits) {
    Replay replay;
    replay.start(1);
    for (const auto& [site, depth, thread] : hits) {
      replay.hit(SiteId{1U + site % 5U}, depth % 4, thread % 3);
    }
    replay.exit();
    const Recording recording = replay.recording();
    int64_t parts = 0;
    for (const PhaseTotal& total : total_phases(Selection(recording))) {
      RC_ASSERT(total.self_cpu_ns.value() <= total.used.cpu_ns.value());
      parts += total.self_cpu_ns.value_or(0);
    }
    RC_ASSERT(parts == std::ssize(hits) * 1'000'000);
  }));
}

TEST(Replays, AToolWithARuleIsOnePhase) {
  Replay replay;
  replay.start(1, "x86_64-linux-gnu-as");
  replay.exit();
  const std::vector<PhaseRow> phases = replay.finish().phases;
  ASSERT_EQ(phases.size(), 1);
  EXPECT_EQ(phases[0].category, "assemble");
}

TEST(Replays, RunsWhileAMarkerWasAwayAreCountedAndOverBudgetMakesItUnknown) {
  Replay replay;
  replay.start(1);
  replay.hit(kEnterA, 1);
  replay.hit(kLeaveA, 1);
  replay.exit();
  replay.detach_a(MissReason::kOverBudget);
  replay.start(2);
  replay.exit();
  const Recording recording = replay.recording();
  const Selection selection(recording);
  EXPECT_THAT(summarize(selection).partial_runs,
              testing::ElementsAre(testing::Pair("over_budget", 1)));
  EXPECT_EQ(total_phases(selection).at(0).phase, "a");
  EXPECT_EQ(total_phases(selection).at(0).count, std::nullopt);
}

TEST(Replays, AStackSaysWhyItIsCut) {
  Replay replay;
  replay.start(1);
  replay.sample(0x1800);
  replay.sample(0x5000);
  const Rows rows = replay.finish();
  EXPECT_EQ(rows.stacks.at(0).outcome, StackOutcome::kNoFile);
  EXPECT_EQ(rows.stacks.at(1).outcome, StackOutcome::kNoMapping);
}

TEST(Replays, WhatAProcessUsedIsUnknownIfItsEndWasLost) {
  Replay replay;
  replay.start(1);
  replay.hit(kMark, 1);
  const Rows rows = replay.finish();
  EXPECT_EQ(rows.execs.back().used.cpu_ns, std::nullopt);
  EXPECT_EQ(rows.processes.at(0).wait_status, std::nullopt);
  EXPECT_EQ(rows.phases.at(0).used.cpu_ns, std::nullopt);
}

TEST(Replays, TablesReturnToTheirRestingSizeAfterManyProcesses) {
  Replay replay;
  size_t processes = 0;
  for (int pid = 1; pid <= 100'000; ++pid) {
    replay.start(pid, "tool" + std::to_string(pid % 10'000));
    replay.hit(kEnterA, 1);
    replay.sample(0x1800);
    replay.exit();
    processes += replay.recorder().take_batch({}, {}).rows.processes.size();
    replay.recorder().take_name_requests();
  }
  replay.recorder().tend(now() + std::chrono::hours(1));
  EXPECT_EQ(processes, 100'000);
  EXPECT_EQ(replay.recorder().size(), 0);
  EXPECT_EQ(replay.files().size(), 0);
}

}  // namespace
}  // namespace phaseprof::test
