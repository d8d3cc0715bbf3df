// The page of real recordings, in browsers. The steps and the assertions are in tests/page.
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

using PeerPage = ProfileTest;

TEST_F(PeerPage, EveryViewOfARealBuildAgreesWithTheCommandLine) {
  const Outcome outcome = attempt(
      R"($PP record -q -F 499 -- sh -c 'cmake -S /usr/src/googletest -B build -G Ninja -DBUILD_GMOCK=OFF &&
        ninja -C build -j2'
      $PP export phaseprof.db --format html -o page.html; start_viewer; browse build page.html viewer.log)");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST_F(PeerPage, EachChoiceOfPausesAgreesWithTheCommandLineAndIsComputedOnce) {
  const Outcome outcome = attempt(R"(record --preset go-gc -- $FIX/garbage
      $PP export phaseprof.db --format html -o page.html; browse pauses page.html)");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST_F(PeerPage, TheServiceShowsItForAChosenRangeAndItsLinksLast) {
  const Outcome outcome = attempt(R"(make_group; start_service --window 1s; in_group $FIX/chain 1500
      wait_until grep -rq 'inner' --include '*.folded' state
      has_two_windows() { [ "$(find state -name '*.db' | wc -l)" -ge 2 ];
};
wait_until has_two_windows browse service
    "$url/"
    "$token"; stop_service)");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

}  // namespace
}  // namespace phaseprof::test
