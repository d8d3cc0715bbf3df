// Stacks are whole however a program was linked and wherever a sample falls.
#include <fmt/format.h>

#include <algorithm>

#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

class Linkers : public ProfileTest, public testing::WithParamInterface<std::string> {};

TEST_P(Linkers, EveryLayoutGivesTheSameWholeNamedStack) {
  run(fmt::format(
      R"(record -F 999 -- sh -c 'for layout in pie fixed static; do $FIX/chain-{0}-$layout 100; done
                                              $FIX/loader 100 $FIX/chain-{0}-shared')",
      GetParam()));
  for (const std::string tool : {"*-pie", "*-fixed", "*-static", "loader"}) {
    expect_all(tool + ";*inner*", "*;_start;__libc_start_main;*;main;outer;middle;inner*", 50);
    expect_samples(tool + ";*inner*", 0.1);
  }
}

INSTANTIATE_TEST_SUITE_P(Stacks, Linkers, testing::Values("bfd", "gold", "lld", "mold"),
                         [](const auto& each) { return each.param; });

class Places : public ProfileTest {
 protected:
  void visit(const std::string& place, int milliseconds = 200) const {
    run(fmt::format("record -F 999 -- $FIX/places {} {}", place, milliseconds));
  }

  // The ring holds only a few very large stacks, and each one that finds no room is counted.
  void expect_whole_unless_dropped(const std::string& glob) const {
    const Folded stacks = folded();
    EXPECT_GE(stacks.count(glob), is_in_guest() ? 2 : 20);
    EXPECT_LE(stacks.count("*;toil*") - stacks.count(glob), summary()["degraded.stacks_dropped"]);
  }
};

TEST_F(Places, InTheVdso) {
  visit("vdso");
  expect_all("*;vdso;*clock_gettime*", "places;_start;*;main;vdso;*");
  const std::vector<Row> functions = report("functions");
  EXPECT_TRUE(std::ranges::any_of(functions, [](const Row& row) {
    return row.text("binary") == "[vdso]" && row["total_samples"] >= 20;
  }));
  EXPECT_GE(summary()["whole_stack_ratio"], 0.98);
}

TEST_F(Places, InAPltStub) {
  run(fmt::format("record -F {} -- $FIX/places plt 2000", is_in_guest() ? 999 : 9999));
  // An emulator takes interrupts only between its blocks of code, and may never do so in a stub.
  expect_all("*;plt;*@plt*", "places;_start;*;main;plt;*", is_in_guest() ? 0 : 3);
  EXPECT_GE(folded().share("places;_start;*", "*;plt*"), 1);
  EXPECT_EQ(folded().count("*];*@plt"), folded().count("places;_start;*];*@plt"));
}

TEST_F(Places, InLazyBinding) {
  run("LD_BIND_NOT=1 record -F 999 -- $FIX/places plt 1000");
  EXPECT_GE(folded().count("places;_start;*;main;plt;*;*"), 150);
  EXPECT_GE(summary()["whole_stack_ratio"], 0.98) << folded().excerpt("places;[*");
}

TEST_F(Places, InASystemCall) {
  visit("system_call");
  expect_all("*read_zero_[k]*", "places;_start;*;main;system_call;*read*;do_syscall_64_[k];*");
}

TEST_F(Places, InASignalHandlerOnEitherStack) {
  visit("signalled");
  expect_all("*;toil*", "places;_start;*;main;signalled;*;handler;toil*");
  expect_samples("*;toil*", 0.2);
  run("record -F 199 -- $FIX/places signal_stack 400");
  expect_whole_unless_dropped("places;_start;*;main;signal_stack;*;handler;toil*");
}

TEST_F(Places, InAThread) {
  visit("thread");
  expect_all("*;toil*", "places;*;worker;toil*");
  expect_samples("*;toil*", 0.2);
  EXPECT_EQ(folded().count("places;[*;toil*"), 0);
}

TEST_F(Places, FourThousandFramesDeep) {
  run("record -F 199 -- $FIX/places deep 400");
  std::string frames;
  for (int depth = 0; depth < 4000; ++depth) {
    frames += "descend;";
  }
  const std::string glob = "places;_start;*;main;deep;" + frames + "toil*";
  if (is_in_guest()) {
    expect_whole_unless_dropped(glob);
  } else {
    expect_all("*;toil*", glob);
  }
}

TEST_F(Places, UnderALargeRealignedFrameThatWasNeverTouched) {
  run("record -F 199 -- $FIX/places large_frame 300");
  expect_whole_unless_dropped("places;_start;*;main;large_frame;*toil*");
}

TEST_F(Places, UnderAFrameLargerThanTheCopy) {
  // The ring holds 20 of these samples, which at this rate gives its reader a second.
  run("record -F 19 -- $FIX/places huge_frame 1700");
  expect_all("*;toil*", "places;*huge_frame;*toil*");
  const Folded stacks = folded();
  EXPECT_EQ(stacks.count("*;toil*"), stacks.count("places;_start;*;main;*;toil*") +
                                         stacks.count("places;[truncated];*;toil*"));
}

TEST_F(Places, InStrippedGo) {
  run("record -F 999 -- $FIX/gopher");
  expect_all("*main.leaf*", "gopher;runtime.goexit;runtime.main;main.main;main.work;main.leaf*",
             100);
}

using Tables = ProfileTest;

TEST_F(Tables, FramePointersServeWhereThereAreNone) {
  run("record -F 999 -- $FIX/chain-frame-pointers 200");
  EXPECT_GE(folded().share("*;_start;*;main;outer;middle;inner*", "*inner*"), 0.97);
  expect_samples("*inner*", 0.2);
}

TEST_F(Tables, WithNeitherTheStackSaysWhyItIsCut) {
  run("record -F 999 -- $FIX/chain-no-tables 200");
  expect_all("*inner*", "chain-no-tables;[no unwind info];*inner*", 100);
  expect_samples("*inner*", 0.2);
}

TEST_F(Tables, StaticMuslIsNamedAndWholeOrSaysWhyNot) {
  run("record -F 999 -- $FIX/chain-musl 200");
  const Folded stacks = folded();
  const int64_t named = stacks.count("*;main;outer;middle;inner*");
  EXPECT_GE(named, 150);
  expect_samples("*;main;outer;middle;inner*", 0.2);
  EXPECT_EQ(named, stacks.count("chain-musl;_start;*;inner*") +
                       stacks.count("chain-musl;[no unwind info];*;main;outer;middle;inner*"));
}

TEST_F(Tables, SamplesWithoutAUserStackAreKeptUnderTheirCause) {
  run("record -F 1999 -- sh -c 'for i in $(seq 500); do $FIX/chain 0; done'");
  expect_all("*;do_exit_[k];*exit_mm*", "*;[exit];*");
  EXPECT_GT(folded().count("*;[exec];*_[k]"), 0);
}

}  // namespace
}  // namespace phaseprof::test
