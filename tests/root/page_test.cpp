// The page of real recordings, in Chromium. The steps and the assertions are in tests/page.
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

using PeerPage = ProfileTest;

TEST_F(PeerPage, EveryViewOfARealBuildAgreesWithTheCommandLine) {
  const Outcome outcome =
      attempt(R"(cmake -S /usr/src/googletest -B build -G Ninja -DBUILD_GMOCK=OFF
      $PP record -q -F 499 -- ninja -C build -j2; start_viewer; browse build "$url")");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST_F(PeerPage, EachChoiceOfPausesAgreesWithTheCommandLineAndIsComputedOnce) {
  const Outcome outcome = attempt(R"(record --preset go-gc -- $FIX/garbage
      $PP export phaseprof.db --format html -o page.html; browse pauses page.html)");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST_F(PeerPage, TheServiceShowsItForAChosenRange) {
  const Outcome outcome = attempt(R"(make_group; start_service --window 1s; in_group $FIX/chain 1500
      wait_until grep -rq 'inner' --include '*.folded' state; browse service "$url/" "$token"; stop_service)");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

}  // namespace
}  // namespace phaseprof::test
