// The verdict, the critical path and the stages of constructed builds whose files were watched.
#include <fmt/format.h>

#include "exporters/views/summary_lines.h"
#include "model/keys.h"
#include "tests/support/build_example.h"

namespace phaseprof::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;

class Verdicts : public BuildExampleTest {
 protected:
  // Independent steps of one second, of which `at_once` run side by side.
  void add_rounds(int count, int at_once, Nanos start = 0s) {
    for (int at = 0; at < count; ++at) {
      build_.add_step(fmt::format("{}.o", build_.rows.steps.size()), start + at / at_once * 1s, 1s);
    }
  }

  // As CMake's makefiles do it: a sub-make for each of three libraries, one after another.
  void add_cmake_layers() {
    const DriverId top = build_.add_driver("make", 0s, 10s, 4, {}, Jobserver::kOwn);
    for (int at = 0; at < 3; ++at) {
      const std::string object = fmt::format("CMakeFiles/{0}.dir/{0}.o", at);
      build_.add_driver("make", at * 3s, (at + 1) * 3s, 4, top, Jobserver::kShared);
      build_.add_step(object, at * 3s, 2s + at * 100ms);
      build_.add_step(fmt::format("{}.a", at), at * 3s + 2500ms, 500ms, {object});
    }
    build_.add_driver("make", 9s, 10s, 4, top, Jobserver::kShared);
    build_.add_step("app", 9s, 1s, {"0.a", "1.a", "2.a"});
  }
};

TEST_F(Verdicts, TheChainComesFromFilesAndOtherStepsHaveSlack) {
  build_.add_driver("make", 0s, 7s, 4);
  build_.add_step("gen.h", 0s, 1s);
  build_.add_step("b.o", 0s, 2s);
  build_.add_step("a.o", 1s, 4s, {"gen.h"});
  build_.add_step("app", 5s, 2s, {"a.o", "b.o"});
  save();
  EXPECT_EQ(
      query("summary", "[.bound, .chain, .chain_seconds, .chain_inferred, .ordering_seconds]"),
      R"(["chain",["gen.h","a.o","app"],7,false,0])");
  EXPECT_EQ(query("steps --sort name", "map([.name, .needs, .slack_seconds])"),
            R"([["a.o",[1],0],["app",[2,3],0],["b.o",[],3],["gen.h",[],0]])");
  EXPECT_EQ(query("steps --step b.o", ".[0].slack_seconds"), "3");
  EXPECT_THAT(screen(), HasSubstr("Chain        7.00 s: gen.h > a.o > app\n"));
}

TEST_F(Verdicts, StepsThatOverlapThroughAnEarlyOutputCountOnce) {
  build_.add_driver("cargo", 0s, 6s, 4);
  build_.add_step("base", 0s, 3s);
  build_.add_step("middle", 2s, 3s);
  build_.add_read("/out/libbase.rmeta", "base", 2s);
  build_.add_step("app", 5s, 1s, {"base"});
  build_.add_read("/out/libmiddle.rlib", "middle", 3s);
  save();
  EXPECT_EQ(query("summary", "[.chain, .chain_seconds]"), R"([["base","middle","app"],6])");
  EXPECT_EQ(query("chain", "map([.chain_seconds, .file])"),
            R"([[2,null],[3,"/out/libbase.rmeta"],[1,"/out/libmiddle.rlib"]])");
}

TEST_F(Verdicts, CMakesOrderingOfTargetsIsNotAChainAndItsRemedyIsNinja) {
  add_cmake_layers();
  save();
  const Row totals = summary();
  EXPECT_EQ(totals.text("bound"), "ordering");
  EXPECT_DOUBLE_EQ(totals["chain_seconds"], 3.7);
  EXPECT_NEAR(totals["ordering_seconds"], 6, 1e-6);
  EXPECT_THAT(screen(), HasSubstr("ordering that no file needs: use CMake's Ninja generator"));
  EXPECT_THAT(screen(), HasSubstr("6.00 s lost: 2.o waited for steps whose files it never read"));
  EXPECT_EQ(query("chain", "map([.delay_seconds, .delayed_by])"),
            R"([[6,"ordering"],[0.3,"build tool"],[0,null]])");
  EXPECT_EQ(query("advice", ".[0].kind"), "drop_ordering");
}

TEST_F(Verdicts, AStepThatMayHaveReadMoreIsNotBlamedOnOrdering) {
  build_.add_driver("make", 0s, 3s, 4);
  add_rounds(3, 1);
  build_.rows.steps[1].missed_reads = build_.rows.steps[2].missed_reads = "events were lost";
  save();
  EXPECT_EQ(query("summary", "[.bound, .chain_seconds, .chain_inferred, .steps_missing_reads]"),
            R"(["chain",3,true,2])");
  EXPECT_THAT(
      screen(),
      HasSubstr("2 steps may have read more files than were seen; in one case, events were"));
}

TEST_F(Verdicts, APoolIsOrderingEvenIfItsStepsOnlySleep) {
  build_.add_driver("ninja", 0s, 5s, 4);
  add_rounds(5, 1);
  for (StepRow& step : build_.rows.steps) {
    BuildExample::make_wait(step, WaitReason::kSleep);
  }
  save();
  EXPECT_EQ(query("summary", "[.bound, (.chain | length), .ordering_seconds]"),
            R"(["ordering",1,3])");
  EXPECT_THAT(screen(), HasSubstr("widen the pool"));
}

TEST_F(Verdicts, ASubMakeThatLostTheJobserverIsNamed) {
  const DriverId top = build_.add_driver("make", 0s, 8s, 4, {}, Jobserver::kOwn);
  build_.add_driver("make", 0s, 8s, 1, top, Jobserver::kLost);
  add_rounds(8, 1);
  save();
  EXPECT_EQ(query("summary", "[.bound, .slots, (.chain | length), .inner_limit.lost_seconds]"),
            R"(["slots",1,1,6])");
  EXPECT_THAT(screen(), HasSubstr("6.00 s lost: the inner make in sub has lost the jobserver"));
  EXPECT_EQ(query("advice", "map([.kind, .saves_wall_seconds])"), R"([["lost_jobserver",6]])");
  EXPECT_EQ(whatif("--jobs 8")["wall_seconds"], 8);
}

TEST_F(Verdicts, TheSlotsAreThoseThatHeldBackMostOfTheBuild) {
  const DriverId top = build_.add_driver("make", 0s, 6s, 2, {}, Jobserver::kOwn);
  add_rounds(10, 2);
  build_.add_driver("make", 5s, 6s, 16, top, Jobserver::kOwn);
  add_rounds(1, 1, 5s);
  save();
  EXPECT_EQ(query("summary", "[.bound, .slots, .inner_limit]"), R"(["slots",2,null])");
  EXPECT_THAT(screen(), HasSubstr("a higher -j would help"));
}

TEST_F(Verdicts, ARealChainIsAChainAtAnyNumberOfJobs) {
  build_.add_driver("make", 0s, 2s, 1);
  build_.add_step("a.o", 0s, 1s);
  build_.add_step("app", 1s, 1s, {"a.o"});
  save();
  EXPECT_EQ(summary().text("bound"), "chain");
}

TEST_F(Verdicts, StepsThatWaitAreNotToldToUseMoreJobs) {
  build_.add_driver("make", 0s, 4s, 2);
  add_rounds(8, 2);
  for (StepRow& step : build_.rows.steps) {
    BuildExample::make_wait(step, WaitReason::kNetwork);
  }
  save();
  EXPECT_EQ(summary().text("bound"), "waiting");
  EXPECT_THAT(screen(), HasSubstr("8.00 s in all waiting for the network"));
  EXPECT_EQ(query("steps", ".[0].wait_seconds"),
            R"({"network":1,"lock":0,"pipe":0,"sleep":0,"disk":0,"other":0})");
  EXPECT_EQ(query("advice", "map(.kind)"), "[]");
}

TEST_F(Verdicts, AWaitBesideTheChainDoesNotCount) {
  build_.add_driver("make", 0s, 5s, 4);
  build_.add_step("a.o", 0s, 5s);
  BuildExample::make_wait(build_.add_step("fetched", 0s, 4s), WaitReason::kNetwork);
  save();
  EXPECT_EQ(summary()["wall_share_by_bound.chain"], 1);
}

TEST_F(Verdicts, TimeInTheBuildToolIsUnknownUnlessItWaits) {
  build_.add_driver("make", 0s, 10s, 4);
  build_.add_step("a.o", 9s, 1s);
  DriverRow& make = build_.rows.drivers[0];
  make.chores = make.shell_calls = 1200;
  make.chores_wall = make.shell_calls_wall = 8s;
  save();
  EXPECT_EQ(summary().text("bound"), "unknown");
  EXPECT_THAT(screen(), HasSubstr("unknown: 90% of the wall time is outside any step"));
  EXPECT_THAT(screen(), HasSubstr("9.00 s before the first; make ran 1200 $(shell) calls"));
  make.chores_wall = make.shell_calls_wall = 0s;
  make.wait_ns[raw(WaitReason::kLock)] = Nanos(8s).count();
  save();
  EXPECT_THAT(screen(), HasSubstr("waiting for a lock; the longest is make itself, with 8.00 s"));
  EXPECT_EQ(summary().text("bound"), "waiting");
}

TEST_F(Verdicts, AServerThatDidTheWorkIsNamedThoughNoStepRan) {
  build_.add_driver("bazel", 0s, 10s, {});
  build_.rows.drivers[0].wait_ns[raw(WaitReason::kNetwork)] = Nanos(10s).count();
  build_.rows.daemons.push_back({1234, "Bazel server", "bazel", Nanos(40s).count()});
  save();
  EXPECT_EQ(query("summary", "[.bound, .chain, .daemons[0].pid]"), R"(["unknown",[],1234])");
  EXPECT_THAT(screen(), HasSubstr("Bazel server (pid 1234)"));
  EXPECT_THAT(screen(), HasSubstr("--include 1234"));
  build_.rows.daemons[0].included = true;
  save();
  EXPECT_THAT(screen(), Not(HasSubstr("--include")));
}

TEST_F(Verdicts, StepsThatWaitForABusyLocalServerAreNotToldToPrefetch) {
  build_.add_driver("ninja", 0s, 10s, 2);
  StepRow& step = build_.add_step("a.o", 0s, 10s);
  step.cpu_ns = 0;
  step.wait_ns[raw(WaitReason::kNetwork)] = Nanos(10s).count();
  build_.rows.daemons.push_back({1234, "sccache server", "sccache", Nanos(9s).count()});
  save();
  EXPECT_THAT(screen(), HasSubstr("Bound by     waiting for a local server"));
  EXPECT_THAT(screen(), Not(HasSubstr("none through a cache")));
  build_.rows.daemons[0].cpu_ns = Nanos(1s).count();
  save();
  EXPECT_THAT(screen(), HasSubstr("Bound by     waiting for the network"));
}

TEST_F(Verdicts, StagesFollowEachOtherAndAProbeThatFailsIsNoFailure) {
  StepRow& probe = build_.add_step("configure", 0s, 3s);
  probe.stage = Stage::kConfigure;
  probe.wait_status = 0x100;
  build_.add_driver("make", 3s, 5s, 2);
  add_rounds(4, 2, 3s);
  save();
  EXPECT_EQ(query("summary", "[.failed_steps, .slots, .chain_seconds, .ordering_seconds]"),
            "[0,2,4,0]");
  EXPECT_THAT(screen(), HasSubstr("Stages       configure 3.00 s, build 2.00 s\n"));
  EXPECT_EQ(query("stages", "map([.stage, .steps, .wall_seconds, .cpu_seconds])"),
            R"([["configure",1,3,3],["build",4,2,4]])");
  EXPECT_EQ(query("steps --stage configure", "map(.name)"), R"(["configure"])");
  expect_error("$PP report phaseprof.db steps --stage test", 1, "choose from build, configure");
  build_.rows.counters[0].value = 1;
  save();
  EXPECT_EQ(summary()["failed_steps"], 1);
}

TEST_F(Verdicts, LesserFindingsGiveWayOnAFullScreenButThePageHasThemAll) {
  add_cmake_layers();
  build_.rows.steps.back().missed_reads = "events were lost";
  build_.rows.steps.back().stage = Stage::kTest;
  build_.rows.daemons.push_back({1234, "sccache server"});
  build_.rows.warnings = {{"one"}, {"two"}};
  const Recording recording(build_.finish(), {});
  const Summary whole = summarize(Selection(recording));
  const auto headings = [&whole](size_t max_lines) {
    std::vector<std::string> found;
    for (const SummaryLine& line : summary_lines(whole, max_lines)) {
      found.push_back(line.heading);
    }
    return found;
  };
  EXPECT_THAT(headings(SIZE_MAX),
              testing::IsSupersetOf({"Outside", "  unsure", "Ordering", "Stages"}));
  EXPECT_EQ(headings(13).size(), 13);
  EXPECT_THAT(headings(13), testing::IsSupersetOf({"Outside", "Ordering", "Warning"}));
  EXPECT_THAT(headings(13), Not(testing::Contains("Stages")));
}

TEST_F(Verdicts, ATraceHasAnArrowForEachEdgeOfTheChain) {
  add_cmake_layers();
  save();
  EXPECT_EQ(
      run(R"($PP export phaseprof.db --format trace |
      jq -cj '[.traceEvents[] | select(.cat == "chain") | [.ph, .id, .ts, .args.file[-3:]]]')"),
      R"([["s",1,8199999,"2.o"],["f",1,8500000,"2.o"],["s",2,8999999,"2.a"],["f",2,9000000,"2.a"]])");
}

TEST_F(Verdicts, AReleasedRecordingSaysWhatItDidNotMeasure) {
  run("cp " + source_path("tests/recordings/format-1.db") + " phaseprof.db");
  EXPECT_EQ(query("steps", ".[0] | [.needs, .slack_seconds, .stage, .wait_seconds]"),
            "[null,null,null,null]");
  EXPECT_EQ(query("summary", "[.chain_inferred, .ordering_seconds, .wall_share_by_bound.waiting]"),
            "[true,null,null]");
  EXPECT_THAT(run("$PP report phaseprof.db chain"), HasSubstr("the chain is inferred"));
  EXPECT_THAT(run("$PP report phaseprof.db stages"), HasSubstr("not measured"));
  EXPECT_THAT(run("$PP whatif phaseprof.db --jobs 4"), HasSubstr("dependencies are inferred"));
  expect_error("$PP whatif phaseprof.db --touch a.h", 1, "were not measured");
  expect_error("$PP whatif phaseprof.db --no-ordering", 1, "were not measured");
  expect_error("$PP export phaseprof.db --off-cpu --format folded", 1, "record with --off-cpu");
}

}  // namespace
}  // namespace phaseprof::test
