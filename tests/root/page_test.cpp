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
      wait_until metric_reaches windows_total 2
      browse service "$url/?since=10m" "$token"; stop_service)");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST_F(PeerPage, TheServiceOpensOnItsBuildsWithASearchTrendsAndLastingLinks) {
  write("service.toml", R"([markers]
      default_presets = false
      [owner.details]
      job_id = "JOB_ID"
      )");
  write("Makefile", "out:\n\t$(FIX)/chain $(WORK) sh -c 'exit $(STATUS)'\n");
  const Outcome outcome = attempt(R"(make_group; start_service --window 1s
      mkdir '<b>app' other; cp Makefile '<b>app'; cp Makefile other
      for job in {1..12}; do
        in_group env JOB_ID=job$job make -s -C '<b>app' WORK=$((job < 7 ? 20 : 500)) STATUS=0
      done
      in_group env JOB_ID=4711 make -s -C other WORK=20 STATUS=3 || true
      wait_until metric_reaches builds_total 13
      for name in chromium firefox; do PAGE_BROWSER=$name browse history "$url/" "$token"; done
      stop_service)");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

}  // namespace
}  // namespace phaseprof::test
