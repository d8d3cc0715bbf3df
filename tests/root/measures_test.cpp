// What a phase is said to have used, against the program's and the kernel's own accounts.
#include <algorithm>
#include <cmath>

#include "analysis/recording/loading.h"
#include "base/text.h"
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

constexpr double kMebibyte = 1 << 20;

class Measures : public ProfileTest {
 protected:
  static void expect_seconds(double actual, double expected) {
    EXPECT_GT(actual, 0);
    if (!is_in_guest()) {
      EXPECT_NEAR(actual, expected, 0.05 * expected + 0.005);
    }
  }

  void expect_parts_add_up() const {
    double parts = 0;
    for (const Row& row : report("phases")) {
      parts += row.is_null("self_cpu_seconds") ? 0 : row["self_cpu_seconds"];
    }
    EXPECT_NEAR(parts, report("processes").at(0)["cpu_seconds"], 1e-4);
    EXPECT_NEAR(parts, summary()["cpu_seconds"], 1e-4);
  }
};

TEST_F(Measures, AMillisecondPhaseHasItsCpuWithinATenth) {
  const std::string printed = run("record --phase brief -- $FIX/phases brief");
  const auto own = split(printed, '\n');
  const Recording recording = load_recording(path("phaseprof.db"));
  ASSERT_EQ(recording.rows().phases.size(), own.size());
  std::vector<double> errors;
  for (size_t at = 0; at < own.size(); ++at) {
    const auto ours = static_cast<double>(recording.rows().phases[at].used.cpu_ns.value_or(0));
    errors.push_back(std::abs(ours / 1e6 - std::stod(std::string(own[at]))));
  }
  std::ranges::sort(errors);
  if (!is_in_guest()) {
    EXPECT_LT(errors[errors.size() / 2], 0.1);
  }
}

using MemoryMarkers = Measures;

TEST_F(MemoryMarkers, APeakThatIsFreedAfterAHigherOneIsSeen) {
  const double own = std::stod(run("record --phase spike --phase grow -- $FIX/phases memory"));
  const Row spike = phase("spike");
  EXPECT_NEAR(spike["peak_rss_bytes"] / own, 1, 0.05);
  EXPECT_NEAR(spike["rss_delta_bytes"], 0, 2 * kMebibyte);
  EXPECT_NEAR(spike["page_faults"], 200 * kMebibyte / 4096, 100);
  EXPECT_NEAR(phase("grow")["rss_delta_bytes"], 40 * kMebibyte, 2 * kMebibyte);
  EXPECT_NEAR(report("processes").at(0)["peak_rss_bytes"], 400 * kMebibyte, 8 * kMebibyte);
}

TEST_F(Measures, BytesAreCountedAndSleepIsWallTimeOnly) {
  run("record --phase copy --phase doze -- $FIX/phases waiting");
  EXPECT_EQ(phase("copy")["read_bytes"], 300'000);
  EXPECT_EQ(phase("copy")["written_bytes"], 70'000);
  EXPECT_TRUE(phase("copy").is_null("alloc_bytes"));
  EXPECT_GE(phase("doze")["wall_seconds"], 0.2);
  EXPECT_LT(phase("doze")["cpu_seconds"], 0.05);
}

TEST_F(Measures, SpansNestPerThreadAndWaitingForACpuIsRunQueueTime) {
  run("record -F 499 --phase $FIX/phases:parent --phase $FIX/phases:child -- taskset -c 0 "
      "$FIX/phases threads");
  const Row parent = phase("parent");
  EXPECT_EQ(parent["count"], 2);
  EXPECT_EQ(phase("child")["count"], 4);
  expect_seconds(parent["cpu_seconds"], 0.48);
  expect_seconds(parent["self_cpu_seconds"], 0.24);
  EXPECT_GT(parent["runqueue_seconds"], 0.5 * parent["cpu_seconds"]);
  EXPECT_LE(parent["runqueue_seconds"] + parent["cpu_seconds"], 1.02 * parent["wall_seconds"]);
  expect_all("*;phase:child;*", "phases;phase:parent;phase:child;*");
  EXPECT_GE(folded().count("phases;phase:parent;phase:child;*;parent;child*"), 80);
  expect_samples("*;phase:child;*", 0.24);
  expect_parts_add_up();
}

using SequenceMarkers = Measures;

TEST_F(SequenceMarkers, ASequenceCoversAllThreadsAndEndsAtItsEndMarkerOrTheExit) {
  write("m.toml",
        "[[marker]]\nkind = 'mark'\nsymbol = 'begin'\ncategory = 'link'\nname_from = { argument = "
        "1 }");
  run("record -F 499 --markers m.toml --end-mark finish --phase child -- $FIX/phases last "
      "sequence");
  expect_seconds(phase("load")["cpu_seconds"], 0.1);
  expect_seconds(phase("two words")["cpu_seconds"], 0.48);
  expect_seconds(phase("[no phase]")["cpu_seconds"], 0.1);
  expect_seconds(summary()["cpu_seconds_by_category.link"], 0.68);
  EXPECT_EQ(phase("two words").text("endings"), "next_mark=1");
  EXPECT_EQ(phase("last").text("endings"), "exited=1");
  expect_all("*;parent*", "phases;phase:two words;*", 150);
  expect_samples("*;phase:two words;*", 0.48);
  expect_parts_add_up();
}

TEST_F(Measures, ASampledPhaseIsAnEstimateFromItsSamples) {
  run("record -F 1999 --sampled-phase child=hot -- $FIX/phases threads");
  const Row hot = phase("hot");
  EXPECT_EQ(hot["estimated"], 1);
  EXPECT_TRUE(hot.is_null("count"));
  EXPECT_NEAR(hot["cpu_seconds"] / summary()["sampled_cpu_seconds"], 0.5, 0.1);
  EXPECT_NEAR(hot["cpu_seconds"],
              static_cast<double>(folded().count("*;child*")) * summary()["period_seconds"], 1e-6);
  expect_samples("*;phase:hot;*", 0.24);
  EXPECT_EQ(summary()["marker_hits"], 0);
  expect_all("*;child*", "phases;phase:hot;*", 300);
  expect_parts_add_up();
}

}  // namespace
}  // namespace phaseprof::test
