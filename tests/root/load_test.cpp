// Under load nothing goes missing uncounted.
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

class Load : public ProfileTest {
 protected:
  void expect_every_sample_accounted_for() const {
    const Row totals = summary();
    EXPECT_EQ(totals["samples_taken"], totals["samples"] + totals["lost_samples"]);
    EXPECT_EQ(folded().count("*"), totals["samples"]);
  }
};

TEST_F(Load, TwoThousandShortRunsAreSampledAsMuchAsTheyRan) {
  const std::string times = run(R"(record -F 499 -- bash -c '
      for i in $(seq 2000); do $FIX/apple 10; done; times' | tr ms '  ' | awk '{ s += 60 * ($1 + $3) + $2 + $4 } END { print s }')");
  const Row totals = summary();
  EXPECT_EQ(totals["processes"], 2002);
  if (!is_in_guest()) {
    EXPECT_NEAR(totals["sampled_cpu_seconds"] / std::stod(times), 1, 0.05);
    EXPECT_NEAR(totals["cpu_seconds"] / std::stod(times), 1, 0.02);
  }
  expect_all("apple;*;middle*", "apple;_start;*;main;outer;middle*", 8000);
  EXPECT_EQ(folded().count("*[apple]*") + folded().count("apple;[no file]*"), 0);
  expect_nothing_lost();
}

TEST_F(Load, AHundredThousandDistinctStacks) {
  run("record -F 9999 -- $FIX/storms stacks 120000");
  EXPECT_GE(folded().lines.size(), 100'000);
  expect_every_sample_accounted_for();
}

TEST_F(Load, AHundredThousandShortProcesses) {
  run("record -F 999 -- $FIX/storms processes 100000");
  EXPECT_EQ(summary()["processes"], 100'001);
  expect_nothing_lost();
}

TEST_F(Load, TenThousandDifferentlyNamedPrograms) {
  run(R"(record -F 999 -- bash -c 'for i in $(seq 10000); do cp $FIX/apple tool$i; ./tool$i 0.2; rm tool$i; done')");
  EXPECT_EQ(report("phases --tool 'tool*'").size(), 10'000);
  expect_every_sample_accounted_for();
}

TEST_F(Load, WhatAStoppedRecorderLosesIsCounted) {
  run(R"(record -F 9999 -- sh -c 'kill -STOP $PPID; $FIX/places deep 2000; kill -CONT $PPID; $FIX/chain 200')");
  EXPECT_GT(summary()["lost_samples_by_reason.ring_full"] + summary()["degraded.stacks_dropped"],
            0);
  expect_every_sample_accounted_for();
}

TEST_F(Load, ReadingAMillionFunctionsCostsOthersNoSamples) {
  run(R"script(awk 'BEGIN { print ".section .note.GNU-stack,\"\",@progbits\n.text"
                 for (i = 0; i < 1000000; i++) printf ".type f%d,@function\nf%d: ret\n.size f%d,1\n", i, i, i }' >many.s
         gcc -O2 -o huge $SRC/chain.c many.s
         record -F 1999 -- sh -c '$FIX/apple 2000 & ./huge 300; wait')script");
  expect_all("huge;*;middle*", "huge;_start;*;main;outer;middle;inner*", 400);
  expect_all("apple;*;middle*", "apple;_start;*", 3500);
  expect_samples("huge;*;middle*", 0.3);
  expect_samples("apple;*;middle*", 2);
  expect_nothing_lost();
}

}  // namespace
}  // namespace phaseprof::test
