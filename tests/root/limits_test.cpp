// What happens past the limits of docs/limits.md, as far as it takes a real program to get there.
#include "base/text.h"
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

using testing::HasSubstr;

class Limits : public ProfileTest {
 protected:
  int64_t number(const std::string& sql) const {
    return std::stoll(run("sqlite3 phaseprof.db \"" + sql + "\""));
  }
};

TEST_F(Limits, UserFrames) {
  run("record -F 99 -- $FIX/excess frames");
  size_t deepest = 0;
  for (const auto& [stack, samples] : folded().lines) {
    deepest = std::max<size_t>(deepest, std::ranges::count(split(stack, ';'), "descend"));
  }
  EXPECT_THAT(deepest, testing::AllOf(testing::Gt(16'370), testing::Lt(16'384)));
  expect_all("*;toil*", "excess;[truncated];*", 10);
}

TEST_F(Limits, TheWorkOfUnwindingOneStack) {
  run("record -F 99 -- sh -c '$FIX/excess tables & $FIX/chain 300; wait'");
  expect_all("*;toil*", "excess;[truncated];tarpit;tarpit;*", 10);
  EXPECT_LT(number("SELECT max(length(frames)) FROM stacks"), 8000);
  expect_all("*;inner*", "chain;_start;*", 10);
}

TEST_F(Limits, APhaseHasTheWorkOfTheLastOfThousandsOfThreads) {
  run("record --mark crowded --mark alone -- $FIX/crowd 5000");
  // The last thread works for 0.3 s. Starting the others, before the phase, must not be included.
  EXPECT_GE(phase("crowded")["cpu_seconds"], 0.29);
  if (!is_in_guest()) {
    EXPECT_LT(phase("crowded")["cpu_seconds"], 0.33);
  }
}

TEST_F(Limits, CgroupsUnderTheTarget) {
  run(R"script(make_group; deep=$group$(printf '/a%.0s' {1..31}); mkdir -p $deep/a
      trap 'find $group -depth -type d -delete' EXIT
      run_in() { sh -c 'echo $$ >$0/cgroup.procs; exec $1 1' "$@"; }
      start_recording --cgroup $group; run_in $deep $FIX/apple; run_in $deep/a $FIX/berry
      stop_recording)script");
  EXPECT_EQ(number("SELECT count(*) FROM execs WHERE tool = 'apple'"), 1);
  EXPECT_EQ(number("SELECT count(*) FROM execs WHERE tool = 'berry'"), 0);
}

TEST_F(Limits, GenerationsThatWereAlreadyRunning) {
  run(R"script(mkfifo gate
      nest() { if [ $1 = 0 ]; then : >ready; read -r <gate; else nest $(($1 - 1)) & wait; fi; }
      nest 70 & target=$!; wait_until test -e ready
      start_recording -p $target; stop_recording; echo >gate; wait $target)script");
  EXPECT_EQ(summary()["processes"], 64);
}

TEST_F(Limits, NestedSpans) {
  run("record -- $FIX/excess spans");
  EXPECT_EQ(phase("level").text("endings"), "returned=2");
}

TEST_F(Limits, PhaseNames) {
  write("m.toml",
        "[[marker]]\nkind = 'mark'\nsymbol = 'begin'\n"
        "name_from = { argument = 1, type = 'c_string' }");
  run("record --markers m.toml -- $FIX/excess names");
  EXPECT_EQ(phase(std::string(95, 'x'))["count"], 1);
  EXPECT_EQ(phase("name 999")["count"], 1);
  EXPECT_EQ(phase("[other]")["count"], 100);
}

TEST_F(Limits, AFunctionsName) {
  run("gcc -O2 -DLEAF=$(printf 'x%.0s' {1..3000}) -o long $SRC/chain.c; record -- ./long 300");
  expect_all("*;xxx*", "*;middle;" + std::string(1999, 'x') + "…*", 10);
}

TEST_F(Limits, AMarkedFunction) {
  expect_error("record --phase lengthy -- $FIX/excess", 125, "longer than 1048576 bytes");
  expect_error("record --phase leaky -- $FIX/excess", 125, "more than 256 exits");
}

TEST_F(Limits, FunctionsOfOneMarker) {
  write("m.toml", "[[marker]]\nmatch = '_IO_*'\n");
  expect_error("record --markers m.toml -- $FIX/chain-bfd-static 0", 125,
               "narrow it to 64 at most");
}

TEST_F(Limits, AllProbesTogether) {
  write("exits.s", R"(.macro function
      .globl exits\@; .type exits\@, @function
      exits\@: .rept 250; test %edi, %edi; jz 1f; ret; 1:; .endr; ret; .size exits\@, . - exits\@
      .endm; .rept 17; function; .endr)");
  run("gcc -O2 -z noexecstack -o many $SRC/chain.c exits.s");
  expect_error("record --calls 'exits*' -- ./many 0 touch ran", 125, "more probes than are left");
  run("[ ! -e ran ]");
}

TEST_F(Limits, TheDepthOfACallTree) {
  run("record --calls descend --max-depth 4095 -- $FIX/excess frames");
  EXPECT_EQ(number("SELECT count(*) FROM calls"), 4096);
  EXPECT_EQ(report("calls").back()["truncated"], 1);
  expect_error("record --calls descend --max-depth 4096 -- $FIX/excess frames", 125, "4095");
}

TEST_F(Limits, KeptCode) {
  write("large.c", R"(#include "burn.h"
      #define LARGE(n) SEPARATE void large##n(void) { burn(50); __asm__(".fill 1000000, 1, 0x90"); }
      #define CALL(n) large##n();
      #define SIX(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5)
      #define ALL(X) SIX(X, 0) SIX(X, 1) SIX(X, 2) SIX(X, 3) SIX(X, 4) SIX(X, 5)
      ALL(LARGE) int main(void) { ALL(CALL) })");
  run("gcc -O2 -I $SRC -o large large.c; record -F 999 -- ./large");
  EXPECT_THAT(number("SELECT sum(length(bytes)) FROM code"),
              testing::AllOf(testing::Gt(31 << 20), testing::Le(32 << 20)));
  EXPECT_GT(folded().count("*;main;large55*"), 0);
}

TEST_F(Limits, ACommandLineAndItsResponseFiles) {
  run(R"script(for i in $(seq 17); do echo "-DFILE$i" >list$i; done
      record -- sh -c 'gcc -c $SRC/chain.c -o listed.o $(seq -f @list%g 17)
                       gcc -c $SRC/chain.c $(seq -f -DWORD%g 5000) -o long.o')script");
  const std::vector<Row> steps = report("steps --sort start");
  ASSERT_EQ(steps.size(), 2);
  EXPECT_THAT(steps[0].text("command"), testing::EndsWith("-DFILE16 @list17"));
  EXPECT_EQ(steps[1].text("name"), "long.o");
  EXPECT_EQ(count_characters(steps[1].text("command")), 4096);
}

TEST_F(Limits, FilesOfScopes) {
  const Outcome outcome = attempt(
      "record -F 99 --phase hot --scope hot --scope-dir each -- $FIX/storms calls 10050 >/dev/null;"
      "ls each | wc -l");
  EXPECT_EQ(outcome.out, "10000\n");
  EXPECT_THAT(outcome.err, HasSubstr("only the longest 10000 of 10050"));
}

TEST_F(Limits, AnOwnersValueAndLiveProfiles) {
  write("service.toml", "[markers]\ndefault_presets = false\n[owner.variables]\ntask = 'JOB'");
  const std::string printed = run(R"script(make_group; start_service
      in_group env JOB=$(printf 'x%.0s' {1..100}) $FIX/apple 1
      wait_until metric_reaches 'tool_runs_total.*apple' 1; curl -sf $url/metrics | grep 'runs_total.*apple'
      for i in 1 2 3 4 5; do
        curl -s -o /dev/null -w '%{http_code}\n' -u ":$token" "$url/debug/pprof/profile?seconds=300" >>codes &
      done
      wait_until grep -q . codes; cat codes; stop_service)script");
  EXPECT_THAT(printed, HasSubstr("task=\"" + std::string(63, 'x') + "\""));
  EXPECT_THAT(printed, testing::EndsWith("\n503\n"));
}

TEST_F(Limits, TheEnvironmentThatIsSearchedForAnOwner) {
  write("service.toml", "[markers]\ndefault_presets = false\n[owner.variables]\ntask = 'JOB'");
  const std::string printed = run(R"script(make_group; start_service
      in_group env -i $(seq -f V%g= 4095) JOB=found $FIX/apple 1
      in_group env -i $(seq -f V%g= 4096) JOB=found $FIX/berry 1
      wait_until metric_reaches 'tool_runs_total.*(apple|berry)' 2
      metric 'tool_runs_total.*"found".*apple'; metric 'tool_runs_total.*"found".*berry'; stop_service)script");
  EXPECT_EQ(printed, "1\n0\n");
}

TEST_F(Limits, AWindowsRows) {
  write("service.toml", "[markers]\ndefault_presets = false\n");
  run(R"(make_group; start_service --window 1h; in_group $FIX/storms processes 100000000 &
         has_window() { ls state/*.folded >/dev/null; }; wait_until has_window; stop_service)");
  EXPECT_GE(std::stoi(run("ls state/*.db | wc -l")), 2);
}

}  // namespace
}  // namespace phaseprof::test
