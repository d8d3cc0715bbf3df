// What is read from gcc's memory, against what its input holds and what its own timers say.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "tests/support/subjects.h"

namespace phaseprof::test {
namespace {

constexpr int64_t kSeveralSamples = 5;

class GccCausesTest : public ProfileTest {
 protected:
  Folded chains(bool details = false) const { return subject_chains(path(recording_), details); }

  // In a glob, @ stands for the test's folder.
  std::string in_folder(const std::string& glob) const {
    std::string text;
    for (const char each : glob) {
      text += each == '@' ? path("") : std::string(1, each);
    }
    return text;
  }

  void expect_seen(const Folded& all, const std::string& glob) const {
    EXPECT_GE(all.count(in_folder(glob)), kSeveralSamples) << glob << "\n" << all.excerpt();
  }

  void expect_unseen(const Folded& all, const std::string& glob) const {
    EXPECT_EQ(all.count(in_folder(glob)), 0) << all.excerpt(in_folder(glob));
  }

  // Every sample has a subject or a reason, and the reason is seldom that reading failed.
  static void expect_readable(const Folded& all, const std::string& tool) {
    EXPECT_EQ(all.count(tool), 0);
    const int64_t failed =
        all.count(tool + ";none:unreadable") + all.count(tool + ";none:*compiler*");
    EXPECT_LE(failed, std::max<int64_t>(all.count(tool + ";*") / 100, 2))
        << all.excerpt("*;none:*");
  }
};

// The parameter is a shell command that prints the folder in which gcc and g++ are.
class PeerGccVersions : public GccCausesTest, public testing::WithParamInterface<const char*> {
 protected:
  std::string run_with_gcc(const std::string& script) const {
    return run(fmt::format("PATH=$(bash -c '. $SRC/../../scripts/lib/common.sh; {}'):$PATH\n{}",
                           GetParam(), script));
  }
};

INSTANTIATE_TEST_SUITE_P(Peer, PeerGccVersions,
                         testing::Values("echo /usr/bin", "echo $(newest_gcc)/bin"),
                         [](const auto& each) { return each.index == 0 ? "Oldest" : "Newest"; });

TEST_P(PeerGccVersions, TheLayoutIsThatOfItsOwnHeaders) {
  EXPECT_THAT(run("cat $SRC/../../userspace/sandboxed/compilers/gcc_layouts.inc"),
              testing::HasSubstr(run_with_gcc("$SRC/../../scripts/gcc-layout g++ | grep .")));
}

TEST_P(PeerGccVersions, HeadersTemplatesFunctionsAndPassesAreNamedAndTheObjectIsTheSame) {
  run_with_gcc(
      R"($SRC/causes/make_project; compile='cd build; g++ -std=c++17 -O2 -I../linked -c ../main.cpp'
      sh -c "$compile -o alone.o"; record -F 999 --preset gcc -- sh -c "$compile"; cmp build/{alone,main}.o)");
  const Folded all = chains(true);
  const std::string outer = "cc1plus;file:@main.cpp;file:@include/outer.h:1";
  expect_seen(all, outer + ";file:@include/plain.h:2");
  expect_seen(all, outer + ";file:@include/expanded.h:5");
  EXPECT_LT(all.share(in_folder(outer), in_folder(outer + "*")), 0.05)
      << "macros are defined there";
  expect_seen(all,
              "cc1plus;file:@main.cpp;template:forest::tree(class,@include/"
              "tree.h,3);template:forest::tree(*");
  expect_seen(
      all, "cc1plus;file:@main.cpp;template:forest::counter::counter(function,@include/tree.h,9)*");
  expect_seen(all, "cc1plus;function:work::mixer::mix(,@main.cpp,6);pass:tree-*(optimize,,)");
  expect_seen(all, "cc1plus;function:work::mixer::mix(,@main.cpp,6);pass:rtl-*(codegen,,)");
  expect_unseen(all, "*linked*");
  expect_unseen(all, "as;*");
  expect_readable(chains(), "cc1plus");
  EXPECT_TRUE(summary().is_null("warnings"));
}

TEST_P(PeerGccVersions, LtoNamesFunctionsWithTheirClasses) {
  run_with_gcc(
      R"($SRC/causes/make_project; tail -n +5 main.cpp >mix.cpp; g++ -O2 -flto -fPIC -c mix.cpp
      cd build; record -o ../phaseprof.db -F 999 --preset gcc -- g++ -O2 -flto -shared ../mix.o)");
  expect_seen(chains(true), "lto1;function:work::mixer::mix(,@mix.cpp,2);pass:*");
  expect_unseen(chains(), "lto1;file:*");
  expect_readable(chains(), "lto1");
}

TEST_P(PeerGccVersions, APrecompiledHeaderIsNotCountedAsParsed) {
  run_with_gcc(R"($SRC/causes/make_project; flags='-std=c++17 -Iinclude -Winvalid-pch -Werror'
      printf '#include "plain.h"\n#include "tree.h"\n' >all.h; g++ $flags all.h
      record -F 999 --preset gcc -- g++ $flags -include all.h -fsyntax-only main.cpp)");
  const Folded all = chains();
  expect_seen(all, "cc1plus;file:@main.cpp;file:@include/outer.h:1;file:@include/expanded.h:5");
  expect_seen(all, "cc1plus;file:@main.cpp;template:forest::tree*");
  EXPECT_LT(all.share("*/plain.h*"), 0.02) << "parsing it would take a third of the time";
  EXPECT_LT(all.share("*/all.h*"), 0.02) << "only the last moment of loading it counts for it";
  expect_readable(all, "cc1plus");
}

TEST_P(PeerGccVersions, AModulesTemplatesAreInstantiatedByTheFileThatImportsIt) {
  run_with_gcc(R"($SRC/causes/make_project; flags='-std=c++20 -fmodules-ts -c'
      { echo 'export module forest;'; echo export; tail -n +2 include/tree.h; } >forest.cpp; g++ $flags forest.cpp
      printf 'import forest;\nstatic_assert(sizeof(forest::tree<12, 0>) == 4096);\n' >user.cpp
      record -F 999 --preset gcc -- g++ $flags user.cpp)");
  expect_seen(chains(true), "cc1plus;file:@user.cpp;template:forest::tree(class,@forest.cpp,4)*");
  expect_unseen(chains(), "*file:@forest*");
  expect_readable(chains(), "cc1plus");
}

using PeerGccCauses = GccCausesTest;

TEST_F(PeerGccCauses, UnityBuildsForcedIncludesAndCcacheLeadBackToTheMainSource) {
  run(R"($SRC/causes/make_project; printf '\n#include "part.cpp"\n' >unity.cpp; echo '#include <outer.h>' >part.cpp
      export CCACHE_DIR=$PWD/cache CCACHE_BASEDIR=$PWD CCACHE_NOCPP2=1; cd build
      record -o ../phaseprof.db -F 999 --preset gcc -- sh -ec '
        ccache g++ -I$PWD/../linked -c $PWD/../unity.cpp
        g++ -include ../include/plain.h -I../linked -fsyntax-only ../part.cpp')");
  const Folded all = chains();
  expect_seen(
      all,
      "cc1plus;file:@unity.cpp;file:@part.cpp:2;file:@include/outer.h:1;file:@include/plain.h:2");
  expect_seen(all, "cc1plus;file:@part.cpp;file:@include/plain.h");
  expect_unseen(all, "ccache;*");
  expect_readable(all, "cc1plus");
}

// Over a third of the time of json.hpp is in templates that gcc instantiates after the source ends.
TEST_F(PeerGccCauses, AHeaderTakesAsLongAsCompilingItAlone) {
  for (const std::string header : {"regex", "nlohmann/json.hpp"}) {
    run("header=" + header + R"(; echo "#include <$header>" >alone.cpp; : >empty.cpp
        { cat alone.cpp; printf '#include <future>\nstd::future<int> f() { return std::async([] { return 1; }); }\n'; } >user.cpp
        record -F 999 --preset gcc -- sh -ec 'for turn in 1 2 3; do
          for name in alone empty user; do g++ -c $name.cpp; done; done')");
    const auto cpu_of = [this](const std::string& name) {
      return report("summary --tool cc1plus --step " + name + ".cpp").at(0)["cpu_seconds"];
    };
    const std::vector<Row> rows = report("headers --step user.cpp");
    const auto row = std::ranges::find_if(
        rows, [&header](const Row& each) { return each.text("header").ends_with("/" + header); });
    ASSERT_NE(row, rows.end()) << header;
    const double ours = (*row)["cpu_seconds"] + (*row)["instantiation_cpu_seconds"];
    EXPECT_NEAR(ours / (cpu_of("alone") - cpu_of("empty")), 1, 0.25) << header;
  }
}

// With details, gcc lists under each timer those that ran within it, such as alias analysis.
TEST_F(PeerGccCauses, TheLargePassesAgreeWithItsTimeReportAndCorrectTheCategories) {
  run(R"({ echo 'void mix(unsigned* s) {'; seq 1500 | sed 's/.*/if (s[& % 61] > &) s[& % 59] += s[& % 53] * &;/'; echo '}'; } >big.c
      record -F 999 --preset gcc -- sh -ec 'for turn in 1 2 3; do
        gcc -O2 -ftime-report -ftime-report-details -c big.c; done 2>report')");
  const Folded all = chains(true);
  for (const auto& [pass, timer] : {std::pair("tree-pre", "tree PRE"),
                                    {"tree-dom", "dominator optimization"},
                                    {"rtl-reload", "LRA non-specific"}}) {
    const double theirs = std::stod(run(fmt::format(
        R"(sed 's/([^)]*)//g' report | awk -F ' *: *' '!/`-/ {{ timer = $1 }}
           timer == " {}" {{ split($2, times, " "); sum += times[1] + times[2] }} END {{ print sum }}')",
        timer)));
    const auto ours = static_cast<double>(all.count(fmt::format("*;pass:{}(*", pass))) / 999;
    EXPECT_TRUE(is_in_guest() || std::abs(ours / theirs - 1) <= 0.2)
        << pass << ": " << ours << " s against " << theirs;
  }
  const Row total = summary();
  EXPECT_NEAR(total["cpu_seconds_by_category.codegen"] / total["cpu_seconds"],
              all.share("*(codegen,,)"), 0.05);
  EXPECT_LT(total["cpu_seconds_by_category.codegen"],
            0.6 * phase("generate function")["cpu_seconds"]);
}

TEST_F(PeerGccCauses, AHeadersReadersIncludeStepsThatSkippedItAndTheLinkIsRebuiltToo) {
  run(R"({ echo '#ifdef LONG'; seq 30000 | sed 's/.*/struct s& { int a, b; };/'; echo '#endif'; } >shared.h
      printf '#define LONG\n#include "shared.h"\nint main() {}\n' >a.c; echo '#include "shared.h"' >b.c; : >c.c
      printf 'app: a.o b.o c.o\n\tgcc -o $@ $^\n' >Makefile; record -F 999 --preset gcc -- make -s)");
  const Row header = report("headers").at(0);
  ASSERT_EQ(header.text("header"), path("shared.h"));
  EXPECT_EQ(header["steps"], 2);
  double cpu_seconds = 0;
  for (const Row& step : report("steps")) {
    cpu_seconds += step.text("name") != "c.o" ? step["cpu_seconds"] : 0;
  }
  EXPECT_NEAR(header["rebuild_cpu_seconds"], cpu_seconds, 1e-6);
  EXPECT_EQ(report("headers --step a.o").at(0)["steps"], 1);
}

TEST_F(PeerGccCauses, ADeepChainKeepsItsOutermostTemplatesAndALongNameIsUnreadable) {
  run(R"(cat >deep.cpp <<'END'
template <int N, int M> struct wide { char size[sizeof(wide<N - 1, 2 * M>) + sizeof(wide<N - 1, 2 * M + 1>)]; };
template <int M> struct wide<0, M> { char size; };
template <int N, class T> struct middle : middle<N - 1, T> {};
template <class T> struct middle<0, T> : wide<12, sizeof(T)> {};
template <class T> struct outermost : middle<60, T> {};
outermost<char> value;
END
      sed "s/outermost/$(printf 'n%.0s' $(seq 1100))/" deep.cpp >long.cpp
      record -F 999 --preset gcc -- g++ -fsyntax-only deep.cpp)");
  std::string kept = "cc1plus;file:@deep.cpp;template:outermost";
  for (int level = 1; level < 32; ++level) {
    kept += ";template:middle";
  }
  expect_seen(chains(), kept);
  expect_unseen(chains(), kept + ";*");
  run("record -F 999 --preset gcc -- g++ -fsyntax-only long.cpp");
  expect_seen(chains(), "cc1plus;none:unreadable");
  expect_unseen(chains(), "*template:*");
}

TEST_F(PeerGccCauses, APatchedCompilerGivesUnknownAndOneWarning) {
  const Outcome outcome = attempt(R"($SRC/causes/make_project; mkdir -p patched/{bin,lib/gcc/any/12}
      V=$(g++ -dumpfullversion) perl -pe 's/\000\Q$ENV{V}\E\000/\00099.2.0\000/' $(g++ -print-prog-name=cc1plus) >patched/lib/gcc/any/12/cc1plus
      chmod +x patched/lib/gcc/any/12/cc1plus; cp /usr/bin/gcc patched/bin
      PATH=$PATH:$PWD/patched/bin record -F 999 --preset gcc -- sh -ec '
        for turn in 1 2; do g++ -B patched/lib/gcc/any/12 -fsyntax-only -x c++ include/plain.h 2>/dev/null; done')");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err,
              testing::MatchesRegex("[^\n]*causes are unknown for [^\n]*/patched/[^\n]*\n"));
  expect_seen(chains(), "cc1plus;none:unknown compiler");
  EXPECT_EQ(chains().count("cc1plus;none:*"), chains().count("cc1plus*"));
}

TEST_F(PeerGccCauses, NamesStayRightAfterSamplesAreLost) {
  run(R"($SRC/causes/make_project
      record -F 25000 --preset gcc -- sh -ec 'kill -STOP $PPID
        $FIX/places deep 1500; g++ -Iinclude -fsyntax-only main.cpp; $FIX/chain 300; g++ -xc++ -fsyntax-only - <include/tree.h
        cp -r include other; g++ -Iother -fsyntax-only main.cpp; kill -CONT $PPID; sleep 1
        g++ -Iother -fsyntax-only main.cpp')");
  EXPECT_GT(summary()["lost_samples_by_reason.ring_full"], 0);
  const Folded all = chains();
  expect_seen(all, "cc1plus;file:@main.cpp;file:@other/outer.h:1;file:@other/plain.h:2");
  expect_unseen(all, "*file:;*");
  EXPECT_EQ(all.count("*file:*.h:2"), all.count("*/plain.h:2") + all.count("*/tree.h:2"));
}

TEST_F(PeerGccCauses, TheyCanBeTurnedOff) {
  run("$SRC/causes/make_project; record -F 999 --no-causes --preset gcc -- g++ -Iinclude "
      "-fsyntax-only main.cpp");
  expect_seen(chains(), "cc1plus");
  expect_unseen(chains(), "*;*");
}

TEST_F(PeerGccCauses, EachWindowOfTheServiceHoldsItsOwnSubjects) {
  const std::string build = R"(make_group; start_service --window 1s
      end=$((SECONDS + 4)); while [ $SECONDS -lt $end ]; do in_group g++ -Iinclude -fsyntax-only main.cpp; done
      stop_service; find state -name '*.db')";
  int windows_with_subjects = 0;
  const std::string windows = run("$SRC/causes/make_project; " + build);
  for (const std::string_view window : split(windows, '\n')) {
    const Folded all = subject_chains(path(std::string(window)));
    expect_unseen(all, "*;missing");
    windows_with_subjects += all.count(in_folder("cc1plus;file:@main.cpp;*")) > 0 ? 1 : 0;
  }
  EXPECT_GE(windows_with_subjects, 3);
  const std::string without = run("rm -r state; echo 'causes = false' >service.toml; " + build);
  for (const std::string_view window : split(without, '\n')) {
    expect_unseen(subject_chains(path(std::string(window))), "*;*");
  }
}

// The guests have no C++ compiler.
using GuestCauses = GccCausesTest;

TEST_F(GuestCauses, CsHeadersAndFunctionsAreNamed) {
  run(R"(seq 3000 | sed 's/.*/static inline int get&(int* p) { return p[&]; }/' >slow.h
      { echo '#include "slow.h"'; echo 'void mix(unsigned* s) {'; seq 40 | sed 's/.*/if (s[&] > &) s[& % 7] *= &;/'; echo '}'; } >main.c
      record -F 199 --preset gcc -- gcc -O2 -c main.c)");
  const Folded all = chains();
  expect_seen(all, "cc1;file:@main.c;file:@slow.h:1");
  expect_seen(all, "cc1;function:mix;pass:*");
  expect_readable(all, "cc1");
}

}  // namespace
}  // namespace phaseprof::test
