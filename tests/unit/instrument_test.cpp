// libphaseprof-instrument, in real programs and without root.
#include <fmt/format.h>

#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::UnorderedElementsAre;

class Instrument : public ProfileTest {
 protected:
  Instrument() { recording_ = "calls"; }

  Outcome preload(const std::string& command) const {
    return attempt(
        "rm -f calls; env LD_PRELOAD=${PP%/*}/libphaseprof-instrument.so PHASEPROF_OUTPUT=calls " +
        command);
  }

  // Each as its path and its count.
  std::vector<std::string> paths() const {
    std::vector<std::string> found;
    std::vector<std::string> callers;
    for (const Row& row : report("calls")) {
      callers.resize(static_cast<size_t>(row["depth"]));
      callers.push_back(row.text("label"));
      found.push_back(fmt::format("{} {}", fmt::join(callers, ";"), row["count"]));
    }
    return found;
  }

  std::vector<std::string> paths_of(const std::string& command) const {
    const Outcome outcome = preload(command);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return paths();
  }
};

// clang calls no hook as an exception passes.
TEST_F(Instrument, ExceptionsKeepTheTreeRightWithBothCompilers) {
  for (const std::string program : {"called-instrumented", "called-instrumented-clang"}) {
    EXPECT_THAT(
        paths_of("PHASEPROF_EXCLUDE='*std::*;__gnu*;operator*;__clang*' $FIX/" + program +
                 " throw"),
        UnorderedElementsAre(
            "main 1", "main;tree::catcher 1", "main;tree::catcher;tree::passer 5",
            "main;tree::catcher;tree::passer;tree::thrower 5", "main;tree::catcher;tree::descend 1",
            "tree::catcher 1", "tree::catcher;tree::passer 5",
            "tree::catcher;tree::passer;tree::thrower 5", "tree::catcher;tree::descend 1"))
        << program;
  }
}

TEST_F(Instrument, SoDoLongjmpAndASignalOnAStackOfItsOwn) {
  EXPECT_THAT(paths_of("$FIX/lives jump"),
              UnorderedElementsAre("main 1", "main;jump 1", "main;wide 1"));
  EXPECT_THAT(
      paths_of("$FIX/lives signal"),
      UnorderedElementsAre("main 1", "main;on_signal 1", "main;on_signal;leaf 1", "main;leaf 1"));
}

TEST_F(Instrument, AForkedChildCountsOnlyItsOwnCalls) {
  EXPECT_THAT(paths_of("$FIX/lives fork"),
              UnorderedElementsAre("main 2", "main;leaf 1", "main;wide 1"));
  EXPECT_EQ(run("LD_PRELOAD=${PP%/*}/libphaseprof-instrument.so $FIX/lives fork; ls "
                "phaseprof-calls.*.json | wc -l"),
            "2\n");
}

TEST_F(Instrument, ThreadsThatFollowEachOtherShareTheirPaths) {
  EXPECT_THAT(paths_of("PHASEPROF_THROTTLE_COUNT=0 $FIX/lives threads"),
              UnorderedElementsAre("main 1", "brief 1000", "brief;leaf 1000"));
  EXPECT_EQ(run("jq '.nodes | length' calls"), "3\n");
}

TEST_F(Instrument, ExitEndsTheOpenCallsOfEveryThread) {
  EXPECT_EQ(preload("PHASEPROF_THROTTLE_COUNT=0 $FIX/lives exit").status, 3);
  EXPECT_THAT(paths(), IsSupersetOf({"main 1", "main;quit 1", "endless 1"}));
}

TEST_F(Instrument, LibrariesThatCameAndWentAtOneAddressKeepTheirNames) {
  const Outcome outcome =
      preload("$FIX/loader 0 $FIX/{apple,berry,apple}-instrumented.so | uniq | wc -l");
  EXPECT_EQ(outcome.out, "1\n");
  EXPECT_THAT(paths(),
              IsSupersetOf({"outer 3", "outer;middle;apple_leaf 2", "outer;middle;berry_leaf 1"}));
}

TEST_F(Instrument, MetricsAreThoseOfTheKernel) {
  preload("PHASEPROF_METRICS=cpu,peak_rss $FIX/lives measure");
  const std::vector<Row> rows = report("calls");
  ASSERT_EQ(rows.size(), 3);
  const Row& nap = rows[rows[1].text("label") == "nap" ? 1 : 2];
  const Row& grow = rows[rows[1].text("label") == "nap" ? 2 : 1];
  EXPECT_GE(nap["sum_seconds"], 0.0499);
  EXPECT_LT(nap["cpu_sum_seconds"], nap["sum_seconds"] / 2);
  EXPECT_NEAR(grow["peak_rss_sum_bytes"], 32 << 20, 4 << 20);
}

TEST_F(Instrument, ThrottlingAndTheDepthLimitSaySo) {
  EXPECT_THAT(paths_of("PHASEPROF_THROTTLE_VALUE=1s $FIX/called-instrumented-clang tiny"),
              Contains("main;tree::tiny 1000"));
  EXPECT_THAT(run("$PP report calls calls"), HasSubstr("tree::tiny [throttled]"));
  EXPECT_EQ(paths_of("$FIX/called-instrumented-clang deep").size(), 256);
  EXPECT_EQ(report("calls").back()["truncated"], 1);
}

TEST_F(Instrument, BadSettingsAndOddNamesLeaveTheProgramAndItsResultAlone) {
  Outcome outcome = preload("PHASEPROF_MAX_DEPTH=deep $FIX/lives jump");
  EXPECT_EQ(outcome.err,
            "phaseprof: PHASEPROF_MAX_DEPTH='deep' is ignored; give a number from 0 to 4095\n");
  EXPECT_EQ(paths().size(), 3);
  outcome = preload("PHASEPROF_OUTPUT=/dev/full $FIX/lives exit");
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.err, HasSubstr("No space left on device; set PHASEPROF_OUTPUT"));
  run(R"(strip -o 'é"' $FIX/lives)");
  EXPECT_THAT(paths_of(R"(./'é"' jump)"), Contains(testing::MatchesRegex(R"(é"\+0x[0-9a-f]+ 1)")));
}

TEST_F(Instrument, AnotherCMakeProjectFindsTheInstalledPackageAndGetsTheFibonacciCounts) {
  write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.16)
      project(other CXX)
      set(CMAKE_CXX_STANDARD 17)
      find_package(phaseprof 0.1 REQUIRED)
      add_executable(called $ENV{SRC}/called.cpp)
      target_compile_options(called PRIVATE -O2 -include phaseprof.h)
      target_link_libraries(called PRIVATE phaseprof::instrument phaseprof::header))");
  run("DESTDIR=$PWD cmake --install ${PP%/*} --prefix /installed --component Unspecified");
  for (const std::string compiler : {"g++", "clang++"}) {
    run("rm -rf build calls; CXX=" + compiler +
        R"( cmake -B build -DCMAKE_PREFIX_PATH=$PWD/installed; cmake --build build
        PHASEPROF_OUTPUT=calls PHASEPROF_THROTTLE_COUNT=0 PHASEPROF_EXCLUDE='*std::*' build/called fibonacci)");
    std::vector<double> counts;
    for (const Row& row : report("calls")) {
      counts.push_back(row["count"]);
    }
    EXPECT_THAT(counts, ElementsAre(1, 10, 20, 40, 80, 160, 320, 640, 1140, 1280, 740, 200, 20))
        << compiler;
  }
}

}  // namespace
}  // namespace phaseprof::test
