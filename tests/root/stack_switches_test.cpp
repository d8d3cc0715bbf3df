// Stacks are whole, and spans are right, in programs that change stacks.
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

using Switches = ProfileTest;

TEST_F(Switches, ACoroutinesStackEndsAtItsFirstFunction) {
  for (const std::string way : {"heap_context", "local_context"}) {
    run("record -F 199 -- $FIX/switching " + way);
    expect_all("*;toil*", "switching;*;first_function;toil*");
    EXPECT_EQ(folded().count("switching;[*;toil*") + folded().count("*;main;*toil*"), 0)
        << folded().excerpt();
  }
  run("record -F 199 -- $FIX/switching zero_return");
  expect_all("*;toil*", "switching;last_function;toil*");
}

TEST_F(Switches, AThreadFromARawCloneStartsInTheMiddleOfAFunction) {
  run("record -F 499 -- $FIX/switching raw_clone");
  expect_all("*;toil*", "switching;start_thread_on;first_function;toil*");
}

TEST_F(Switches, ASignalKeepsTheGoroutineThatCalledC) {
  run("record -F 1999 -- $FIX/crossing signals");
  for (const std::string interrupted : {"raise", "*;main.goSignalItself"}) {
    expect_all("*;c_signal_itself;" + interrupted + ";*;runtime.cgoSigtramp*",
               "crossing;runtime.goexit;runtime.main;*");
  }
}

// The guests run these too, as the BPF programs decide what they show.
using SwitchWindows = ProfileTest;

TEST_F(SwitchWindows, AStackInFourSegmentsIsWhole) {
  run("record -F 29 -- $FIX/switching segments");
  const int64_t whole =
      folded().count("switching;_start;*;main;*;call_on;*;call_on;*;call_on;*;descend;toil*");
  EXPECT_GE(whole, 3) << folded().excerpt();
  EXPECT_LE(folded().count("*;toil*") - whole, summary()["degraded.stacks_dropped"]);
}

TEST_F(SwitchWindows, CgoIsFollowedInBothDirections) {
  run("record -F 499 -- $FIX/crossing");
  const Folded stacks = folded();
  for (const std::string leaf : {";c_visit;c_toil*", ";c_visit;*;main.goVisit;main.toil*"}) {
    const int64_t nested = stacks.count(
        "crossing;runtime.goexit;runtime.main;main.main;*;c_visit;*;main.goVisit;*" + leaf);
    const int64_t in_goroutine = stacks.count("crossing;runtime.goexit;*main.main.func1;*" + leaf);
    const int64_t in_main = stacks.count("crossing;runtime.goexit;runtime.main;main.main;*" + leaf);
    const int64_t in_thread = stacks.count("crossing;*;c_thread" + leaf);
    EXPECT_GE(std::min({nested, in_goroutine, in_main - nested, in_thread}), 10)
        << stacks.excerpt("*toil*");
    EXPECT_EQ(in_main + in_goroutine + in_thread,
              stacks.count(leaf.ends_with("c_toil*") ? "*;c_toil*" : "*;main.toil*"));
  }
  EXPECT_EQ(stacks.count("crossing;[*toil*"), 0) << stacks.excerpt("crossing;[*toil*");
}

TEST_F(SwitchWindows, SpansInFibersWaitWhileOthersRun) {
  run("record -F 199 --phase task --phase chore -- $FIX/switching interleave");
  const Row task = phase("task");
  EXPECT_EQ(task["count"], 2);
  EXPECT_EQ(task["estimated"], 1);
  EXPECT_THAT(task.text("endings"), testing::HasSubstr("returned"));
  EXPECT_THAT(task.text("endings"), testing::Not(testing::HasSubstr("unwound")));
  expect_all("*;chore;toil*", "switching;phase:chore;_start;*", 5);
  expect_all("*;task;toil*", "switching;phase:task;*");
  if (!is_in_guest()) {
    EXPECT_NEAR(task["cpu_seconds"], 0.6, 0.06);
    EXPECT_NEAR(phase("chore")["cpu_seconds"], 0.1, 0.02);
  }
}

}  // namespace
}  // namespace phaseprof::test
