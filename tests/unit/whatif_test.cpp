// `whatif`, and the advice that comes from replays, on constructed builds.
#include <fmt/format.h>

#include "analysis/builds/rebuilds.h"
#include "model/keys.h"
#include "tests/support/build_example.h"

namespace phaseprof::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class WhatIfs : public BuildExampleTest {
 protected:
  // At -j1: four objects of 2 s, of which the first two include a.h, and then a link of 1 s.
  void add_serial_build() {
    build_.add_driver("make", 0s, 9s, 1);
    for (int at = 0; at < 4; ++at) {
      build_.add_step(fmt::format("{}.o", at), at * 2s, 2s);
      build_.add_read(at < 2 ? "/src/lib/a.h" : "/src/other/a.h");
    }
    build_.add_step("app", 8s, 1s, {"0.o", "1.o", "2.o", "3.o"});
  }

  double wall(const std::string& flags) const { return whatif(flags)["wall_seconds"]; }
};

TEST_F(WhatIfs, JobsAndCoresBothLimitABuild) {
  add_serial_build();
  save();
  EXPECT_EQ(wall(""), 9);
  EXPECT_EQ(wall("--jobs 2"), 5);
  EXPECT_EQ(wall("--jobs 3"), 5);
  EXPECT_EQ(wall("--jobs 4 --cores 2"), 5);
  const Row wide = whatif("--jobs 16");
  EXPECT_EQ(wide["wall_seconds"], 3);
  EXPECT_EQ(wide["cpu_seconds"], 9);
  EXPECT_EQ(wide["peak_concurrent_rss_bytes"], 400 << 20);
  EXPECT_EQ(wide["steps"], 5);
  EXPECT_EQ(wide.text("chain.1"), "app");
  EXPECT_THAT(run("$PP whatif phaseprof.db -j2"),
              HasSubstr("5.00 s wall (9.00 s in the recording)"));
}

TEST_F(WhatIfs, StepsThatSleepNeedNoCore) {
  add_serial_build();
  for (StepRow& step : build_.rows.steps) {
    BuildExample::make_wait(step, WaitReason::kSleep);
  }
  save();
  EXPECT_EQ(wall("--jobs 4 --cores 1"), 3);
}

TEST_F(WhatIfs, WaitsForACoreThatOtherStepsCausedGoAwayWithMoreCores) {
  build_ = BuildExample(1);
  build_.add_driver("make", 0s, 4s, 4);
  for (int at = 0; at < 4; ++at) {
    StepRow& step = build_.add_step(fmt::format("{}.o", at), 0s, 4s);
    step.cpu_ns = Nanos(1s).count();
    step.runqueue_ns = Nanos(3s).count();
  }
  save();
  EXPECT_DOUBLE_EQ(wall(""), 4);
  EXPECT_DOUBLE_EQ(wall("--jobs 1"), 4);
  EXPECT_DOUBLE_EQ(wall("--cores 4"), 1);
}

TEST_F(WhatIfs, AFasterStepHelpsOnlyAsFarAsOthersAllow) {
  add_serial_build();
  save();
  EXPECT_EQ(wall("--faster '0.o=4'"), 7.5);
  EXPECT_EQ(wall("--faster '0.o=4' --jobs 4"), 3);
  EXPECT_EQ(wall("--faster '*.o=4' --faster app=0.5 --jobs 4"), 2.5);
  expect_error("$PP whatif phaseprof.db --faster b.o=2", 1, "choose from 0.o");
  for (const std::string bad : {"app", "=2", "app=0", "app=-1", "app=nan", "app=fast"}) {
    expect_error("$PP whatif phaseprof.db --faster " + bad, 2, "is not a step and a factor");
  }
  expect_error("$PP whatif phaseprof.db --jobs 0", 2, "--jobs");
  expect_error("$PP whatif .", 1, "replays one build");
}

TEST_F(WhatIfs, ATouchedFileRebuildsItsReadersAndWhatNeedsThem) {
  add_serial_build();
  save();
  const Row touched = whatif("--touch lib/a.h");
  EXPECT_EQ(touched["steps"], 3);
  EXPECT_EQ(touched["wall_seconds"], 5);
  EXPECT_EQ(touched["cpu_seconds"], 5);
  EXPECT_EQ(wall("--touch /src/lib/a.h --jobs 2"), 3);
  expect_error("$PP whatif phaseprof.db --touch a.h", 1, "/src/lib/a.h or /src/other/a.h");
  expect_error("$PP whatif phaseprof.db --touch b/a.h", 1, "no step of the recording read");

  const Recording recording(build_.finish(), {});
  const Rebuild rebuild = RebuildFinder(recording).rebuild_for("/src/other/a.h");
  EXPECT_EQ(rebuild.readers.size(), 2);
  EXPECT_EQ(rebuild.steps.back()->name, "app");
  EXPECT_EQ(rebuild.cpu_seconds, 5);
}

TEST_F(WhatIfs, SubMakesThatShareFilesStayInOrderUnlessOrderingIsDropped) {
  const DriverId top = build_.add_driver("make", 0s, 5s, 1);
  build_.add_driver("make", 0s, 2s, 1, top);
  build_.add_step("lib.a", 0s, 2s);
  build_.add_driver("make", 2s, 5s, 1, top);
  build_.add_step("main.o", 2s, 2s);
  build_.add_step("app", 4s, 1s, {"lib.a", "main.o"});
  save();
  EXPECT_EQ(wall("--jobs 2"), 5);
  EXPECT_EQ(wall("--jobs 2 --no-ordering"), 3);
}

TEST_F(WhatIfs, CargoStartsACrateOnMetadataButOnlyAfterItsBuildScript) {
  build_.add_driver("cargo", 0s, 9s, 1);
  build_.add_step("my-base build script (run)", 0s, 1s).tool = "build-script";
  build_.add_step("my_base", 1s, 4s);
  build_.add_step("middle", 5s, 4s);
  build_.add_read("/out/libmy_base.rmeta", "my_base", 2s);
  save();
  EXPECT_EQ(wall("--jobs 2"), 6);
}

TEST_F(WhatIfs, RustcGeneratesCodeInFreeSlotsUnlessItWasSeenNotTo) {
  build_.add_driver("cargo", 0s, 9s, 1);
  StepRow& crate = build_.add_step("app", 0s, 9s);
  crate.tool = "rustc";
  crate.cpu_by_category[category_index("codegen")] = Nanos(6s).count();
  save();
  EXPECT_NEAR(wall(""), 9, 1e-9);
  EXPECT_NEAR(wall("--jobs 8"), 5, 1e-9);
  EXPECT_NEAR(wall("--jobs 8 --cores 1"), 9, 1e-9);
  build_.rows.drivers[0].slots = 4;
  save();
  EXPECT_NEAR(wall("--jobs 8"), 9, 1e-9);
}

TEST_F(WhatIfs, AdviceRaisesJobsOnlyAsFarAsMemoryAllows) {
  add_serial_build();
  save();
  const std::string jobs =
      R"(map(select(.kind == "raise_jobs") | [.subject, .saves_wall_seconds]))";
  EXPECT_EQ(query("advice", jobs), R"([["-j4",6]])");
  EXPECT_EQ(query("advice --mem-budget 250M", jobs), R"([["-j2",4]])");
  EXPECT_EQ(query("advice --mem-budget 150M", jobs), "[]");
}

TEST_F(WhatIfs, MoreJobsDoNotWinBackCoresThatOtherWorkTook) {
  build_ = BuildExample(2);
  build_.add_driver("make", 0s, 8s, 2);
  for (int at = 0; at < 8; ++at) {
    build_.add_step(fmt::format("{}.o", at), at / 2 * 2s, 2s);
    build_.rows.steps.back().cpu_ns = build_.rows.steps.back().runqueue_ns = Nanos(1s).count();
  }
  save();
  EXPECT_EQ(query("advice", "map(.kind)"), "[]");
  EXPECT_NEAR(wall("--jobs 4"), 8, 1e-9);
  EXPECT_NEAR(wall("--jobs 4 --cores 4"), 4, 1e-9);
}

TEST_F(WhatIfs, AdviceLowersJobsWhenTheBuildDoesNotFit) {
  build_.add_driver("make", 0s, 1s, 4);
  for (int at = 0; at < 4; ++at) {
    build_.add_step(fmt::format("{}.o", at), 0s, 1s);
  }
  build_.rows.memory = {{0s, 400 << 20}};
  save();
  EXPECT_EQ(query("advice", "map(.kind)"), "[]");
  EXPECT_EQ(query("advice --mem-budget 250M", "map([.kind, .subject, .saves_wall_seconds])"),
            R"([["lower_jobs","-j2",-1]])");
  EXPECT_THAT(run("$PP report phaseprof.db advice --mem-budget 250M"),
              HasSubstr("Costs  about 1.0 s of wall time"));
}

TEST_F(WhatIfs, AdviceStartsALongLastStepEarlierOrSplitsIt) {
  build_ = BuildExample(2);
  build_.add_driver("make", 0s, 12s, 2);
  for (int at = 0; at < 8; ++at) {
    build_.add_step(fmt::format("{}.o", at), at / 2 * 1s, 1s);
  }
  build_.add_step("long.o", 4s, 8s);
  save();
  EXPECT_EQ(query("advice", "map([.kind, .subject, .saves_wall_seconds])"),
            R"([["start_earlier","long.o",4],["split_step","long.o",4]])");
}

}  // namespace
}  // namespace phaseprof::test
