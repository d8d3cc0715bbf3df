// Busy cores and pauses, against the kernel's and the runtimes' own accounts.
#include <algorithm>

#include "analysis/recording/loading.h"
#include "base/text.h"
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

using LoadUtilization = ProfileTest;
using PeerCollectors = ProfileTest;

TEST_F(LoadUtilization, TheMeanIsTheKernelsCpuAndTheWorstWindowIsTheIdleStretch) {
  run("record -- taskset -c 0 sh -c '$FIX/chain 400; sleep 0.3; $FIX/chain 400'");
  const Row totals = summary();
  const std::vector<Row> points = report("utilization --windows 200ms,1h");
  const Row sleep = report("processes --tool sleep").at(0);
  EXPECT_LT(points.at(0)["minimum"], 0.01);
  EXPECT_GE(points.at(0)["worst.0.start_seconds"], sleep["start_seconds"]);
  EXPECT_LE(points.at(0)["worst.0.start_seconds"] + 0.2,
            sleep["start_seconds"] + sleep["wall_seconds"]);
  // Time that a hypervisor steals is on a CPU, and in no process's account.
  EXPECT_GE(points.at(1)["minimum"] * totals["wall_seconds"], 0.97 * totals["cpu_seconds"]);
  EXPECT_LE(points.at(1)["minimum"] * totals["wall_seconds"], totals["wall_seconds"] - 0.29);
  if (!is_in_guest()) {
    EXPECT_LE(points.at(1)["minimum"] * totals["wall_seconds"], 1.1 * totals["cpu_seconds"]);
  }
}

// A collection stops the world twice, and the runtime's account has the sum. The last stop is for
// reading that account.
TEST_F(PeerCollectors, GosPausesAgreeWithTheRuntimesOwnAccount) {
  std::vector<double> shares;
  for (int turn = 0; turn < 5; ++turn) {
    const std::string account =
        run("record --preset go-gc --marker-budget 1000000 -- $FIX/garbage");
    const Recording recording = load_recording(path("phaseprof.db"));
    std::vector<double> stops;
    for (const PhaseRow& phase : recording.rows().phases) {
      if (phase.name == "stop-the-world") {
        stops.push_back(static_cast<double>((phase.end - phase.start).count()));
      }
    }
    const std::vector<std::string_view> pauses = split(account, '\n');
    ASSERT_GE(pauses.size(), 10);
    ASSERT_EQ(stops.size(), 2 * pauses.size() + 1);
    double agreeing = 0;
    for (size_t at = 0; at < pauses.size(); ++at) {
      const double own = std::stod(std::string(pauses[at]));
      agreeing +=
          std::abs(stops[2 * at] + stops[2 * at + 1] - own) <= std::max(0.1 * own, 1e5) ? 1 : 0;
    }
    shares.push_back(agreeing / static_cast<double>(pauses.size()));
  }
  std::ranges::sort(shares);
  EXPECT_EQ(shares[2], 1) << testing::PrintToString(shares);
  for (const std::string name : {"background", "assist", "sweep"}) {
    EXPECT_GT(phase(name)["count"], 0) << name;
  }
  EXPECT_EQ(report("utilization --pauses stop-the-world --windows 1us").at(0)["minimum"], 0);
  const auto mean = [this](const std::string& flags) {
    return report("utilization --windows 1h " + flags).at(0)["minimum"];
  };
  EXPECT_LT(mean("--pauses stop-the-world,background,assist"), mean("--pauses stop-the-world"));
}

TEST_F(PeerCollectors, GccsCollectionsAreAsManyAsItReports) {
  const double reported =
      std::stod(run(R"($PP record -q --preset gcc-gc -- g++ -c -Q --param ggc-min-heapsize=4096 \
      --param ggc-min-expand=30 $SRC/exits.cpp 2>log; grep -o '{GC [0-9]*[kM]* -> ' log | wc -l)"));
  EXPECT_GT(reported, 0);
  EXPECT_EQ(phase("collect")["count"], reported);
  EXPECT_GT(phase("collect")["cpu_seconds"], 0);
  EXPECT_NEAR(summary()["cpu_seconds_by_category.gc"], phase("collect")["cpu_seconds"], 1e-6);
}

}  // namespace
}  // namespace phaseprof::test
