#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

class AllocationMarkers : public ProfileTest {
 protected:
  void expect_known_amounts(const std::string& program) const {
    run("PATH=$FIX:$PATH record --allocs --phase " + program + ":keep --phase " + program +
        ":churn --phase " + program + ":release -- " + program);
    EXPECT_EQ(phase("keep")["allocs"], 1000);
    EXPECT_EQ(phase("keep")["alloc_bytes"], 1'000'000);
    EXPECT_EQ(phase("churn")["allocs"], 500);
    EXPECT_EQ(phase("churn")["alloc_bytes"], 1'700'000);
    EXPECT_EQ(phase("release")["allocs"], 0);
    // What a thread's cache holds when it exits is freed a second time.
    EXPECT_NEAR(phase("keep")["live_bytes"] - phase("release")["live_bytes"], 1'008'000, 30'000);
  }
};

TEST_F(AllocationMarkers, CAndCxxAllocationsAreCountedExactly) {
  expect_known_amounts("allocate-static");
}

TEST_F(AllocationMarkers, NoDescendantLosesItsProbesWhenAnotherExits) {
  run(R"(record --allocs --phase $FIX/allocate-static:keep --phase $FIX/allocate-static:churn -- \
           $FIX/allocate-static many 40)");
  EXPECT_EQ(phase("keep")["allocs"], 40'000);
  EXPECT_EQ(phase("churn")["allocs"], 20'000);
}

TEST_F(AllocationMarkers, GoAllocationsAreCountedAndTheLiveHeapIsOfTheLastCollection) {
  write("m.toml",
        "[[marker]]\nkind = 'mark'\nsymbol = 'main.stage'\nname_from = { argument = 1, type = "
        "'go_string' }");
  run("record --allocs --markers m.toml -- $FIX/gopher");
  const Row allocating = phase("allocating");
  EXPECT_NEAR(allocating["alloc_bytes"], 8'192'000, 50'000);
  EXPECT_NEAR(allocating["allocs"], 1000, 50);
  EXPECT_NEAR(allocating["live_bytes"], 8'192'000, 500'000);
  EXPECT_TRUE(phase("working").is_null("live_bytes"));
}

// These probe the system's C library.
using GuestAllocations = AllocationMarkers;

TEST_F(GuestAllocations, TheSharedCLibraryIsCounted) {
  expect_known_amounts("allocate");
}

TEST_F(GuestAllocations, EveryDescendantIsCountedAndNobodyElseIsTrapped) {
  EXPECT_EQ(run(R"(mkfifo gate
      record --allocs --phase $FIX/allocate:keep -- sh -c '
        for i in 1 2 3 4 5; do $FIX/allocate & $FIX/allocate; wait; done
        $FIX/allocate look; touch begun; read go <gate' &
      wait_until test -e begun; $FIX/allocate look; echo >gate; wait $!)"),
            "trapped\nfree\n");
  EXPECT_EQ(phase("keep")["allocs"], 10'000);
}

}  // namespace
}  // namespace phaseprof::test
