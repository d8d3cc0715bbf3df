// Scopes, call trees and annotation.
#include <fmt/format.h>

#include "base/text.h"
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using LoadScopes = ProfileTest;
using ScopeMarkers = ProfileTest;

TEST_F(LoadScopes, EachInstanceIsAWholeProfileOfItsOwnThreadFromItsStart) {
  const std::string printed =
      run("record --phase scope --scope scope --min-duration 30ms --scope-dir each -- $FIX/scoped");
  const std::vector<Row> scopes = report("scopes");
  ASSERT_EQ(scopes.size(), 3);
  const double period_ms = 1e3 * summary()["period_seconds"];
  const std::string files = run("ls each");
  int64_t at_start = 0;
  for (size_t at = 0; at < scopes.size(); ++at) {
    const std::string file(split(files, '\n').at(at));
    EXPECT_THAT(file, testing::MatchesRegex(
                          fmt::format(R"(scope\.{}\.[0-9]+\.folded)", scopes[at]["tid"])));
    const Folded stacks = parse_folded(read("each/" + file));
    EXPECT_EQ(stacks.count("*"), scopes[at]["samples"]);
    EXPECT_EQ(stacks.count("scoped;phase:scope;_start;*;main;scope*"), stacks.count("*"))
        << stacks.excerpt();
    EXPECT_GE(stacks.count("*"),
              0.9 * std::stod(std::string(split(printed, '\n').at(at))) / period_ms);
    at_start += stacks.count("*;scope;start*");
  }
  expect_samples("*", 3 * 0.04);
  EXPECT_GE(at_start, 0.9 * 3 * 2 / period_ms);
  EXPECT_EQ(folded().count("*bystander*") + folded().count("*between*"), 0);
  const Row totals = summary();
  EXPECT_EQ(totals["samples"] + totals["samples_out_of_scope"], totals["samples_taken"]);
  // The kernel leaves out nearly all that userspace would drop.
  EXPECT_LT(totals["samples_out_of_scope"], totals["samples"] / 5);
}

TEST_F(ScopeMarkers, ARunningProcessHasThemToo) {
  run(R"($FIX/scoped again >times & wait_until [ -s times ]
         start_recording -p $! -F 499 --phase scope --scope scope
         seen=$(wc -l <times); has_more() { [ $(wc -l <times) -ge $((seen + 16)) ]; }
         wait_until has_more; stop_recording)");
  EXPECT_GE(report("scopes").size(), 8);
  expect_all("*", "scoped;phase:scope;_start;*;main;scope*");
}

TEST_F(ScopeMarkers, ASequencePhaseHasAllThreadsAndNothingOutside) {
  run("record -F 499 --mark parent=busy --end-mark finish --scope busy -- $FIX/phases last "
      "sequence");
  expect_all("*", "phases;phase:busy;*");
  EXPECT_GT(folded().count("*;run_parent;*"), 0);
  EXPECT_GT(folded().count("*;main;*parent;*"), 0);
}

TEST_F(ScopeMarkers, OneThatWasNeverEnteredSaysSo) {
  EXPECT_THAT(run("record -F 99 --phase outer --scope outre -- $FIX/chain 1 2>&1"),
              HasSubstr("the scope 'outre' was never entered; the phases that ran are outer"));
  EXPECT_THAT(run("$PP report phaseprof.db scopes"), HasSubstr("never entered"));
  expect_error("$PP record --scope 'template instantiation' -- true", 125, "is a sampled phase");
}

class CallMarkers : public ProfileTest {
 protected:
  std::vector<std::string> tree() const {
    std::vector<std::string> rows;
    for (const Row& row : report("calls")) {
      rows.push_back(fmt::format("{} {} {}", row["depth"], row.text("label"), row["count"]));
    }
    return rows;
  }

  void expect_fibonacci() const {
    std::vector<double> counts;
    for (const Row& row : report("calls")) {
      EXPECT_EQ(row["depth"], counts.size());
      counts.push_back(row["count"]);
    }
    EXPECT_THAT(counts, ElementsAre(1, 10, 20, 40, 80, 160, 320, 640, 1140, 1280, 740, 200, 20));
    EXPECT_THAT(run("$PP report phaseprof.db calls"),
                testing::ContainsRegex("Measuring costs [0-9.]+ us a call"));
  }
};

TEST_F(CallMarkers, ProbesGiveTheFibonacciCountsExactly) {
  run("record --calls main --calls 'tree::fib*' --throttle-count 0 -- $FIX/called fibonacci");
  expect_fibonacci();
}

TEST_F(CallMarkers, ThreadsAndThrowsKeepTheTreeRight) {
  run("record --calls 'tree::*' --exclude '*thrower' -- $FIX/called throw");
  EXPECT_THAT(tree(), ElementsAre("0 tree::catcher 2", "1 tree::passer 10", "1 tree::descend 2"));
}

TEST_F(CallMarkers, AShortHotFunctionIsThrottledAndSaysSo) {
  run("record --calls 'tree::tiny' --throttle-count 100 --throttle-value 1s -- $FIX/called tiny");
  EXPECT_THAT(tree(), ElementsAre("0 tree::tiny 100"));
  EXPECT_THAT(run("$PP report phaseprof.db calls"), HasSubstr(">>> tree::tiny [throttled]"));
}

TEST_F(CallMarkers, DeepRecursionIsCutAtTheLimitAndMarked) {
  run("record --calls 'tree::descend' --max-depth 40 -- $FIX/called deep");
  const std::vector<Row> rows = report("calls");
  ASSERT_EQ(rows.size(), 41);
  EXPECT_EQ(rows[40]["count"], 1);
  EXPECT_EQ(rows[40]["truncated"], 1);
  EXPECT_EQ(rows[39]["truncated"], 0);
}

TEST_F(CallMarkers, AGlobForNothingOrTooMuchIsRefusedBeforeTheCommandStarts) {
  expect_error("record --calls 'nothing*' -- $FIX/chain 0 touch ran", 125, "there is no function");
  expect_error("record --calls '*' -- $FIX/chain-bfd-static 0 touch ran", 125, "narrow it to 500");
  run("[ ! -e ran ]");
}

using InstrumentedCalls = CallMarkers;

TEST_F(InstrumentedCalls, ThePreloadedLibraryGivesTheSameCountsWithMoreMetrics) {
  run("record --instrumented --throttle-count 0 --metric cpu --exclude 'std::*' --exclude '__gnu*' "
      "-- "
      "sh -c '$FIX/called-instrumented fibonacci; true'");
  expect_fibonacci();
  EXPECT_GT(report("calls").at(1)["cpu_sum_seconds"], 0);
  EXPECT_LE(report("calls").at(1)["cpu_sum_seconds"], summary()["cpu_seconds"]);
  EXPECT_EQ(report("calls").at(1).text("label"), "tree::fibonacci");
  run("record --instrumented --max-depth 40 -- $FIX/called-instrumented deep");
  EXPECT_EQ(report("calls").back()["depth"], 40);
  EXPECT_THAT(run("record --instrumented -- true 2>&1"),
              HasSubstr("no instrumented function was called"));
}

class PeerAnnotation : public ProfileTest, public testing::WithParamInterface<std::string> {};

TEST_P(PeerAnnotation, AddressesAreObjdumpsAndTheLoopHoldsTheSamplesAfterTheBinaryIsGone) {
  for (const std::string layout : {"pie", "fixed", "shared"}) {
    SCOPED_TRACE(layout);
    // The loop is that of the last branch backwards to within a few instructions.
    const std::string listing = run(fmt::format(
        R"(cp $FIX/chain-{}-{} gone; record -F 999 -- {} >/dev/null
           objdump -d --no-show-raw-insn --disassemble=inner gone | awk -F: '/^ +[0-9a-f]+:/ {{ print $1 }}'; rm gone)",
        GetParam(), layout, layout == "shared" ? "$FIX/loader 200 ./gone" : "./gone 200"));
    const std::vector<Row> rows = parse_rows(run("$PP annotate phaseprof.db inner --format json"));
    const std::vector<std::string_view> addresses = split(listing, '\n');
    ASSERT_EQ(rows.size(), addresses.size());
    double in_loop = 0;
    for (size_t at = 0; at < rows.size(); ++at) {
      EXPECT_EQ(rows[at]["address"], std::stoull(std::string(addresses[at]), nullptr, 16));
      // The loop runs from its branch's target to the branch, which follows the test of its count.
      if (at > 0 && rows[at - 1].text("instruction").find("$0x1387") != std::string::npos &&
          rows[at].text("instruction").starts_with("jle")) {
        const double target = std::stod(rows[at].text("instruction").substr(4));
        for (size_t inside = 0; inside <= at; ++inside) {
          in_loop += rows[inside]["address"] >= target ? rows[inside]["percent"] : 0;
        }
      }
    }
    EXPECT_GT(in_loop, 85);
  }
}

INSTANTIATE_TEST_SUITE_P(Layouts, PeerAnnotation, testing::Values("bfd", "lld", "mold"),
                         [](const auto& each) { return each.param; });

using Annotation = ProfileTest;

TEST_F(Annotation, ThereAreSourceLinesWithDwarfAndAnAmbiguousNameListsTheCandidates) {
  run("record -F 999 -- $FIX/called overloads");
  expect_error("$PP annotate phaseprof.db spin", 1, "'called:tree::spin(double)'");
  expect_error("$PP annotate phaseprof.db nothing", 1, "the hottest are");
  const std::vector<Row> rows =
      parse_rows(run("$PP annotate phaseprof.db 'tree::spin(int)' --format json"));
  const Row hottest = std::ranges::max(rows, {}, [](const Row& row) { return row["samples"]; });
  EXPECT_THAT(run(fmt::format("sed -n {}p '{}'", hottest["line"], hottest.text("file"))),
              HasSubstr("volatile int turn"));
}

}  // namespace
}  // namespace phaseprof::test
