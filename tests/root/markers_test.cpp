// Markers never change what a program does, and every call is counted once.
#include <fmt/format.h>

#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

using testing::HasSubstr;

class Markers : public ProfileTest {
 protected:
  // Records the command, and expects the same output and status as without us.
  void record_unchanged(const std::string& flags, const std::string& command) const {
    const Outcome alone = attempt("exec " + command);
    const Outcome probed = attempt(fmt::format("record {} -- {}", flags, command));
    EXPECT_EQ(probed.status, alone.status) << probed.err;
    EXPECT_EQ(probed.out, alone.out);
  }

  void expect_one_span(const std::string& function, const std::string& ending) const {
    for (const std::string compiler : {"gcc", "clang"}) {
      SCOPED_TRACE(compiler);
      record_unchanged(fmt::format("-F 999 --phase {}", function),
                       fmt::format("$FIX/exits-{} {}", compiler, function));
      EXPECT_EQ(phase(function).text("endings"), ending + "=1");
      EXPECT_EQ(folded().count("*phase:*;afterwards*"), 0);
      EXPECT_GE(folded().count("*;phase:" + function + ";_start;*"), is_in_guest() ? 1 : 5);
    }
  }
};

TEST_F(Markers, AFunctionThatThrows) {
  expect_one_span("throws", "unwound");
}
TEST_F(Markers, AFunctionThatLongjmps) {
  expect_one_span("jumps", "unwound");
}
TEST_F(Markers, AFunctionThatTailCalls) {
  expect_one_span("tail_calls", "tail_call");
}
TEST_F(Markers, AFunctionThatRecursesTwoHundredDeep) {
  expect_one_span("recurses", "returned");
}
TEST_F(Markers, AFunctionThatExits) {
  expect_one_span("exits", "exited");
}
TEST_F(Markers, AFunctionThatIsKilled) {
  expect_one_span("is_killed", "killed");
}
TEST_F(Markers, AFunctionThatExecs) {
  expect_one_span("execs", "exec");
}

TEST_F(Markers, AGoFunctionThatSleepsAndGrowsItsStack) {
  record_unchanged("--phase main.marked=marked", "$FIX/gopher");
  const Row marked = phase("marked");
  EXPECT_EQ(marked.text("endings"), "returned=8");
  EXPECT_GE(marked["min_seconds"], 0.02);
  EXPECT_EQ(marked["estimated"], 1);
  EXPECT_TRUE(marked.is_null("page_faults"));
}

TEST_F(Markers, AShortProgramRunAThousandTimesGivesAThousandSpans) {
  run(R"(record --phase $FIX/answer-old:compute -- bash -c 'for i in {1..500}; do $FIX/answer-old & $FIX/answer-old; wait; done')");
  EXPECT_EQ(phase("compute").text("endings"), "returned=1000");
  EXPECT_EQ(summary()["partial_runs"], 0);
}

TEST_F(Markers, AHotMarkerUnderFastSamplingOnOneCpuLeavesStacksAndCountsRight) {
  record_unchanged("-F 4999 --phase $FIX/storms:hot", "taskset -c 0 $FIX/storms calls 20000");
  EXPECT_EQ(phase("hot").text("endings"), "returned=20000");
  expect_all("storms;*hot*", "storms;*_start;*;main*", 100);
  EXPECT_EQ(folded().count("storms;*[no *") + folded().count("storms;*[truncated]*"), 0)
      << folded().excerpt("*;[*];*");
  expect_nothing_lost();
}

TEST_F(Markers, OneOverItsBudgetIsDetachedAndUnknownWhileTheProgramGoesOn) {
  record_unchanged("--marker-budget 100 --phase hot --phase main", "$FIX/storms calls 1000000");
  EXPECT_TRUE(phase("hot").is_null("count"));
  EXPECT_TRUE(phase("hot").is_null("cpu_seconds"));
  EXPECT_EQ(phase("main")["count"], 1);
  EXPECT_THAT(summary().text("warnings.0"), HasSubstr("'hot'"));
  EXPECT_LT(summary()["marker_hits"], 2'000'000);
}

TEST_F(Markers, TheyWorkInLibrariesThatAreLoadedLaterAndTheAttachFlagIsAccepted) {
  run(R"(record --attach tracefs --phase $FIX/apple.so:outer=a --phase $FIX/apple.so:apple_leaf=b \
           -F 499 -- $FIX/loader 100 $FIX/apple.so $FIX/berry.so $FIX/apple.so)");
  EXPECT_EQ(phase("a")["count"], 2);
  // A sample in the trap at a function's entry comes before the phase.
  expect_all("*apple_leaf*", "loader;phase:a;*_start;*");
  EXPECT_GE(folded().share("loader;phase:a;phase:b;_start;*", "*apple_leaf*"), 0.9);
  expect_all("*berry_leaf*", "loader;_start;*");
  expect_samples("*apple_leaf*", 0.2);
}

// The gate knows rustc by its name, and attaches its libraries' probes to one thread only.
TEST_F(Markers, EveryThreadOfRustcHasThemAndSoDoesARustcThatItStarts) {
  write("threads.c", R"(#include <pthread.h>
      #include <spawn.h>
      #include <sys/wait.h>
      #include <unistd.h>
      void unit(void);
      static void* work(void* unused) { unit(); return unused; }
      static void run_threads(void) {
        pthread_t threads[50];
        for (int at = 0; at < 50; at++) pthread_create(&threads[at], 0, work, 0);
        for (int at = 0; at < 50; at++) pthread_join(threads[at], 0);
      }
      int main(int count, char** words) {
        char* inner[] = {words[0], 0};
        pid_t child;
        run_threads();
        if (count == 1) return 0;
        posix_spawn(&child, words[0], 0, 0, inner, 0);
        if (fork() == 0) execv(words[0], inner);
        while (wait(0) > 0) {}
        run_threads();
      })");
  run(R"(echo 'void unit(void) {}' | gcc -shared -o libunit.so -x c -
         gcc -o rustc threads.c $PWD/libunit.so; record --phase ./libunit.so:unit -- ./rustc outer)");
  EXPECT_EQ(phase("unit").text("endings"), "returned=200");
  expect_nothing_lost();
}

TEST_F(Markers, NamesAreReadFromCGoAndRustArguments) {
  write("m.toml",
        "\xef\xbb\xbf[[marker]]\r\nkind = 'mark'\r\nbinary = 'phases'\r\nsymbol = 'begin'\r\n"
        "name_from = { argument = 1, type = 'c_string' }\r\n"
        R"([[marker]]
                     kind = "mark"
                     binary = "gopher"
                     symbol = "main.stage"
                     name_from = { argument = 1, type = "go_string" })");
  run(R"script(PATH=$FIX:$PATH record --markers m.toml -- sh -c 'phases "$(printf "a;b\nc")" sequence; gopher')script");
  for (const std::string name : {"load", "two words", "a;b?c", "sleeping", "working", "done"}) {
    EXPECT_EQ(phase(name)["count"], 1) << name;
  }
}

TEST_F(Markers, TheHeadersMarkersAreFoundInStrippedProgramsByThemselves) {
  for (const std::string compiler : {"gcc", "g++", "clang", "clang++"}) {
    SCOPED_TRACE(compiler);
    record_unchanged("", "$FIX/annotated-" + compiler);
    std::vector<std::string> found;
    for (const Row& row : report("phases --phase '*'")) {
      found.push_back(
          fmt::format("{} {} {}", row["depth"], row.text("phase"), row.text("endings")));
    }
    EXPECT_THAT(found,
                testing::ElementsAre("0 parse next_mark=1", "0 generate next_mark=1",
                                     "1 emit returned=2", R"(2 100% "inner" {x} returned=3)"));
  }
}

using RustNames = ProfileTest;

TEST_F(RustNames, AStringSliceNamesAPhase) {
  write("m.toml",
        "[[marker]]\nkind = 'mark'\nsymbol = 'stage'\nname_from = { argument = 1, type = "
        "'rust_str' }");
  run("record --markers m.toml -- $FIX/crab churning");
  EXPECT_EQ(phase("churn").text("endings"), "exited=1");
}

using ProbeTraps = ProfileTest;

// Without optimization, a function starts with a `push`. Few samples land in its emulation, so it
// takes many calls, which only real hardware makes quickly enough.
TEST_F(ProbeTraps, StacksAreWholeWhileTheKernelEmulatesAProbedPush) {
  run(fmt::format(R"(gcc -O0 -pthread -fcf-protection=none $SRC/storms.c -o storms
      record -F 9999 --marker-budget 100000000 --phase ./storms:hot -- ./storms calls {})",
                  is_in_guest() ? 2000 : 300'000));
  const Folded stacks = folded();
  EXPECT_GE(stacks.count("storms;*hot*"), 20);
  EXPECT_EQ(stacks.count("storms;*[no *hot*"), 0) << stacks.excerpt("*[no *hot*");
}

}  // namespace
}  // namespace phaseprof::test
