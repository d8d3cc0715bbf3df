// Steps of real builds, against the build tools' own accounts.
#include <fmt/format.h>

#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

constexpr double kMiB = 1 << 20;

class Steps : public ProfileTest {
 protected:
  Steps() { write("main.c", "int main(void) { return 0; }\n"); }

  std::vector<std::string> names(const std::string& flags = "") const {
    std::vector<std::string> found;
    for (const Row& step : report("steps --sort start " + flags)) {
      found.push_back(step.text("name"));
    }
    return found;
  }

  Row step(const std::string& name) const { return report("steps --step '" + name + "'").at(0); }
};

using PeerSteps = Steps;

TEST_F(Steps, RecursiveMakeHasAStepForEachRealRecipeAndNamesStayWhole) {
  write("Makefile",
        "all:\n\t@echo 'going down'\n\tmkdir -p sub\n\tcd sub && $(MAKE) -f ../inner\n"
        "\tgcc sub/*.o -o prog\n\tprintf x > made.txt\n");
  write("inner", "all:\n\tgcc -c ../main.c -o 'a \"b\" ü.o'\n");
  run("$PP record -q -- make");
  EXPECT_THAT(names(), ElementsAre("sub/a \"b\" ü.o", "prog", "made.txt"));
  const Row compile = step("sub/*");
  EXPECT_EQ(compile.text("source"), "main.c");
  EXPECT_EQ(compile.text("tool"), "gcc");
  EXPECT_EQ(compile.text("kind"), "compile");
  EXPECT_EQ(compile["processes"], 3);
  EXPECT_GT(compile["frontend_cpu_seconds"], 0);
  EXPECT_EQ(step("prog").text("kind"), "link");
  EXPECT_EQ(report("processes --step prog --tool 'cc1*' --tool ld.bfd").size(), 1);
  EXPECT_EQ(summary().text("chain.0"), "sub/a \"b\" ü.o");
}

TEST_F(Steps, UnderAnUnknownDriverEachToolRunIsAStepAndSecretsAreNeverStored) {
  write("driver",
        "gcc --version >/dev/null; gcc -c main.c -DAPI_TOKEN=hunter2; ar rc lib.a main.o\n"
        "sh -c 'env PASSWORD=\"hunter2 x\" gcc -c missing.c'; exit 3");
  EXPECT_EQ(attempt("$PP record -- sh driver --password hunter2 2>screen").status, 3);
  EXPECT_THAT(names(), ElementsAre("main.o", "lib.a", "missing.o"));
  EXPECT_EQ(step("main.o").text("command"), "gcc -c main.c -DAPI_TOKEN=***");
  EXPECT_EQ(step("missing.o")["exit_status"], 1);
  EXPECT_THAT(read("screen"), HasSubstr("Failed       missing.o (status 1)"));
  run("! grep hunter2 phaseprof.db screen");
}

TEST_F(Steps, AStepsMemoryIsTheSumOverItsProcessesAtOneTime) {
  write("Makefile",
        "all:\n\t($(FIX)/hold 60 600 & $(FIX)/hold 60 600; wait) >together\n"
        "\t($(FIX)/hold 60 0; $(FIX)/hold 60 0) >apart\n");
  run("record -F 1 -- make");
  EXPECT_NEAR(step("together")["peak_rss_bytes"] / kMiB, 122, 10);
  EXPECT_NEAR(step("apart")["peak_rss_bytes"] / kMiB, 62, 6);
  EXPECT_NEAR(summary()["peak_concurrent_rss_bytes"] / kMiB, 125, 12);
}

TEST_F(Steps, AnInterruptedBuildIsExplainedAndAnOutputFarDownALongCommandIsFound) {
  write("Makefile",
        "all:\n\tgcc -c main.c $(foreach n,$(shell seq 4000),-DNAME_$n) -o far.o\n"
        "\ttouch ready; sleep 600\n");
  run(R"(set -m; $PP record --no-presets -- make >/dev/null 2>screen & wait_until [ -e ready ]
         kill -INT -- -$!; wait $! || true)");
  EXPECT_THAT(names(), ElementsAre("far.o", "ready"));
  EXPECT_EQ(step("ready")["exit_status"], 130);
  EXPECT_THAT(read("screen"), HasSubstr("Bound by"));
}

TEST_F(Steps, AResponseFileThatIsDeletedAtOnceStillNamesTheStep) {
  run(R"(echo '-c main.c -o "from file.o"' >words; record -- sh -c 'gcc @words; rm words')");
  EXPECT_THAT(names(), ElementsAre("from file.o"));
}

TEST_F(Steps, TimeBlockedOnTheDiskIsWaiting) {
  run("record -- sh -c 'dd if=/dev/zero of=big bs=64k count=200 oflag=dsync; sleep 0.1; true'");
  const std::vector<Row> steps = report("steps --sort start");
  EXPECT_GT(steps.at(0)["io_wait_seconds"], 0);
  EXPECT_LT(steps.at(0)["io_wait_seconds"], steps.at(0)["wall_seconds"]);
}

TEST_F(PeerSteps, CacheCountsEqualCcachesOwn) {
  write("build.ninja",
        "rule cc\n  command = ccache $cc -c $in -o $out\n"
        "rule link\n  command = ccache gcc $in -o $out\n"
        "build a.o: cc main.c\n  cc = gcc\nbuild b.o: cc b.c\n  cc = clang\n"
        "build c.o: cc c.c\n  cc = gcc\nbuild prog: link a.o\n");
  const std::string counts =
      run(R"(export CCACHE_DIR=$PWD/cache; echo 'int b;' >b.c; echo 'int c;' >c.c
      ninja a.o >/dev/null; rm a.o; ccache -z >/dev/null; $PP record -q -- ninja >/dev/null
      ccache --print-stats | awk '/^(direct|preprocessed)_cache_hit/ { hits += $2 } $1 == "cache_miss" { misses = $2 }
                                  END { print hits, misses }')");
  const Row totals = summary();
  EXPECT_EQ(counts, "1 2\n");
  EXPECT_EQ(fmt::format("{} {}\n", totals["cache_hits"], totals["cache_misses"]), counts);
  EXPECT_THAT(names(), UnorderedElementsAre("a.o", "b.o", "c.o", "prog"));
  EXPECT_EQ(step("a.o").text("cache"), "hit");
  EXPECT_EQ(step("b.o").text("tool"), "clang");
  EXPECT_TRUE(step("prog").is_null("cache"));
}

TEST_F(PeerSteps, AnLtoLinkWithItsNestedMakeIsOneStep) {
  write("Makefile",
        "all:\n\tgcc -O2 -flto -c $(SRC)/chain.c\n\tgcc -O2 -flto=2 -flto-partition=max chain.o -o "
        "prog\n");
  run("$PP record -q -- make");
  EXPECT_THAT(names(), ElementsAre("chain.o", "prog"));
  EXPECT_FALSE(report("processes --step prog --tool make").empty());
  EXPECT_GT(step("prog")["lto_cpu_seconds"], 0);
}

// rustc starts its linker in this way.
TEST_F(PeerSteps, ALargeCompilerThatForksToRunAToolIsCountedOnce) {
  write("forks.c", R"(#include <stdlib.h>
      #include <string.h>
      #include <sys/wait.h>
      #include <unistd.h>
      int main(void) {
        memset(malloc(200 << 20), 1, 200 << 20);
        if (fork() == 0) execlp("touch", "touch", "out.o", NULL);
        wait(NULL);
      })");
  run("gcc -O0 -fno-builtin forks.c -o rustc; record -- ./rustc main.rs -o out.o");
  EXPECT_GT(step("out.o")["peak_rss_bytes"], 195 * kMiB);
  EXPECT_LT(step("out.o")["peak_rss_bytes"], 210 * kMiB);
}

TEST_F(PeerSteps, MoldsMemoryIsThatOfTheChildThatDoesTheWork) {
  write("Makefile", "all:\n\tg++ -fuse-ld=mold -static $(FLAGS) exits.o -o prog\n");
  const double unforked = 1024 * std::stod(run(R"(g++ -c $SRC/exits.cpp
      /usr/bin/time -o peak -f %M make -s FLAGS=-Wl,--no-fork; $PP record -q -- make -s; cat peak)"));
  // The step also holds the driver and collect2, which wait.
  EXPECT_GT(step("prog")["peak_rss_bytes"], 0.9 * unforked);
  EXPECT_LT(step("prog")["peak_rss_bytes"], 1.1 * unforked + 24 * kMiB);
}

TEST_F(PeerSteps, CargosStepsAreThoseThatItPrints) {
  const std::string printed =
      run(R"(mkdir -p app/src part/src; cd app; export CARGO_HOME=$PWD/.cargo PATH=/usr/bin:$PATH
      printf '[package]\nname = "part"\nversion = "0.1.0"\n' >../part/Cargo.toml; echo 'pub fn f() {}' >../part/src/lib.rs
      printf '[package]\nname = "app"\nversion = "0.1.0"\n[dependencies]\npart = { path = "../part" }\n' >Cargo.toml
      echo 'fn main() {}' | tee build.rs >src/main.rs
      $PP record -q -o ../phaseprof.db -- cargo build -v --offline 2>log
      sed -nE '/Running/ { s/.*--crate-name ([^ ]+).*/\1/; s/.*\/(build-script-build).*/\1/; p }' log | sort)");
  EXPECT_EQ(printed, "app\nbuild-script-build\nbuild_script_build\npart\n");
  EXPECT_THAT(names(),
              UnorderedElementsAre("app", "app build script (run)", "app build script", "part"));
  EXPECT_EQ(step("app").text("source"), "src/main.rs");
}

TEST_F(PeerSteps, GosStepsAreThoseThatItPrints) {
  const std::string printed =
      run(R"(mkdir part; printf 'module example/app\ngo 1.19\n' >go.mod; rm main.c
      printf 'package part\nfunc F() {}\n' >part/part.go
      printf 'package main\nimport "example/app/part"\nfunc main() { part.F() }\n' >main.go
      go build runtime  # From Go 1.20, the standard library is not installed ready built.
      $PP record -q -- go build -x -o app 2>log
      sed -nE 's/.*\/(compile|asm) .*-p ([^ ]+) .*/go-\1 \2/p; s/.*\/link -o .*/go-link app/p' log | sort)");
  EXPECT_THAT(printed, HasSubstr("go-compile example/app/part\n"));
  EXPECT_EQ(
      run(R"($PP report phaseprof.db steps --format json | jq -r '.[] | .tool + " " + .name' | sort)"),
      printed);
}

TEST_F(PeerSteps, WorkThatLeavesTheTargetIsWarnedOf) {
  EXPECT_THAT(
      run("DISTCC_HOSTS=localhost DISTCC_DIR=$PWD $PP record -q -- distcc gcc -c main.c 2>&1"),
      HasSubstr("distcc hands its work to a server or another host"));
  EXPECT_THAT(names(), ElementsAre("main.o"));
}

class LoadVerdicts : public Steps {
 protected:
  // Eight recipes, each of which waits for the one before if `is_chain`. A recipe finds the file of
  // that one in `$<.out`.
  void build(const std::string& recipe, bool is_chain, const std::string& make) const {
    std::string rules = "all: 1 2 3 4 5 6 7 8\n0:\n";
    for (int target = 1; target <= 8; ++target) {
      rules += fmt::format("{}: {}\n\t{} >$@.out\n", target, is_chain ? target - 1 : 0, recipe);
    }
    write("Makefile", rules);
    run("rm -f *.out; touch 0.out; $PP record -q --no-presets -- " + make + " -s");
  }
};

TEST_F(LoadVerdicts, WaitingSlotsAChainOrderingAndStarvationAreToldApart) {
  build("sleep 0.2", false, "make -j2");
  EXPECT_EQ(summary().text("bound"), "waiting");
  EXPECT_EQ(summary()["slots"], 2);
  build("$(FIX)/chain 100", false, "make -j1");
  EXPECT_EQ(summary().text("bound"), "slots");
  EXPECT_LT(summary()["chain_seconds"], summary()["wall_seconds"] / 2);
  build("$(FIX)/chain 100", true, "make -j4");
  EXPECT_EQ(summary().text("bound"), "ordering");
  build("$(FIX)/chain 100 <$<.out", true, "make -j4");
  EXPECT_EQ(summary().text("bound"), "chain");
  EXPECT_EQ(summary().text("chain.7"), "8.out");
  build("$(FIX)/chain 100", false, "taskset -c 0 make -j4");
  EXPECT_EQ(summary().text("bound"), "cpu");
  EXPECT_EQ(summary()["usable_cpus"], 1);
}

TEST_F(LoadVerdicts, ARebuildAtTheAdvisedJobsStaysWithinTheBudgetAndOneMoreDoesNot) {
  const std::string recipe = "$(FIX)/hold 50 400";
  build(recipe, false, "make -j2");
  const double jobs = report("summary --mem-budget 190M").at(0)["safe_jobs"];
  EXPECT_EQ(jobs, 3);
  build(recipe, false, fmt::format("make -j{}", jobs));
  EXPECT_LE(summary()["peak_concurrent_rss_bytes"], 190 * kMiB);
  build(recipe, false, fmt::format("make -j{}", jobs + 1));
  EXPECT_GT(summary()["peak_concurrent_rss_bytes"], 190 * kMiB);
}

TEST_F(LoadVerdicts, DiffNamesTheFileThatWasMadeTwiceAsSlowAndPassesFiveRunsOfOneBuild) {
  write("Makefile",
        "all: $(O)/a.o $(O)/b.o $(O)/c.o\n$(O)/%.o: %.cpp\n\tg++ -fconstexpr-ops-limit=999999999 "
        "-c $< -o $@\n");
  run(R"(source() {
           echo 'constexpr long f(long n) { long s = 0; for (int i = 0; i < 100000; ++i) s += i % n; return s; }' >$1.cpp
           for n in $(seq $2); do echo "constexpr long v$n = f($n + 1);" >>$1.cpp; done
         }
         take() { mkdir -p $1 out-$1; $PP record -q --no-presets -o $1/$2.db -- make -Bs O=out-$1; }
         source a 1; source c 1
         for run in 1 2 3 4 5; do source b 2; take base $run; take same $run; source b 5; take slow $run; done)");
  EXPECT_THAT(run("$PP diff base same --fail-above 5"),
              HasSubstr("Medians of 5 base and 5 new recordings"));
  const Outcome slow = attempt("$PP diff base slow --fail-above 5 --format json");
  EXPECT_EQ(slow.status, 1);
  const Row changes = parse_rows(slow.out).at(0);
  EXPECT_EQ(changes["matched_steps"], 3);
  EXPECT_EQ(changes.text("changed_steps.0.name"), "out-slow/b.o");
  EXPECT_EQ(changes.text("changed_steps.0.cpu_trend"), "grew");
  EXPECT_FALSE(changes.texts.contains("changed_steps.1.name"));
}

}  // namespace
}  // namespace phaseprof::test
