// Explanations, comparisons, traces and call tables of constructed recordings.
#include <fmt/format.h>

#include <cmath>

#include "model/busy.h"
#include "model/keys.h"
#include "tests/support/example.h"

namespace phaseprof::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr int64_t kMiB = 1 << 20;

class Builds : public ExampleTest {
 protected:
  StepRow& add(const std::string& name, Nanos start, Nanos wall, int64_t peak_mebibytes = 100) {
    StepRow& step =
        rows_.steps.emplace_back(StepRow{.id = static_cast<StepId>(rows_.steps.size() + 1),
                                         .name = name,
                                         .tool = "cc",
                                         .end = start + wall,
                                         .wall = wall,
                                         .cpu_ns = wall.count(),
                                         .runqueue_ns = 0,
                                         .blocked_ns = 0,
                                         .peak_rss_bytes = peak_mebibytes * kMiB,
                                         .wait_status = 0});
    step.cpu_by_category[category_index("optimize")] = wall.count();
    return step;
  }

  void save(const std::string& name = "phaseprof.db") {
    rows_.counters.push_back({counter::kSlots, 2});
    rows_.counters.push_back({counter::kUsableCpus, 2});
    write_recording(path(name), std::exchange(rows_, example_rows()));
  }

  Rows rows_ = example_rows();
};

TEST_F(Builds, TheChainFollowsInputsAndFreeSlotsButNotTheQueue) {
  add("a.o", 0s, 2s);
  add("b.o", 0s, 1s);
  add("c.o", 1s, 1s);
  add("lib.a", 2s, 1s).inputs = {StepId{1}, StepId{3}};
  add("prog", 3s, 3s);
  save();
  const Row totals = summary();
  EXPECT_EQ(totals.text("bound"), "chain");
  EXPECT_NEAR(totals["wall_share_by_bound.slots"], 2.0 / 6, 1e-9);
  EXPECT_EQ(totals["chain_seconds"], 6);
  EXPECT_THAT(run("$PP report phaseprof.db"), HasSubstr("6.00 s, inferred: a.o > lib.a > prog\n"));
}

TEST_F(Builds, StepsThatAreBlockedMakeItIoBoundAndOomKillsAreNamedFirst) {
  add("a.o", 0s, 6s).wait_status = 0x100;
  StepRow& step = add("b.o", 0s, 6s);
  step.cpu_ns = 0;
  step.blocked_ns = 6'000'000'000;
  step.wait_status = 9;
  step.oom_killed = true;
  save();
  EXPECT_EQ(summary().text("bound"), "io");
  EXPECT_THAT(run("$PP report phaseprof.db"), HasSubstr("b.o (OOM kill), a.o (status 1)"));
}

TEST_F(Builds, TheSafeJobsAssumeThatTheLargestStepsMeet) {
  for (const int64_t peak : {100, 500, 300, 100}) {
    add(fmt::format("{}.o", rows_.steps.size()), 0s, 1s, peak);
  }
  rows_.counters.push_back({counter::kRssOutsideStepsBytes, 50 * kMiB});
  save();
  for (const auto& [budget, jobs] : {std::pair{549, 0}, {849, 1}, {850, 2}, {2000, 4}}) {
    EXPECT_EQ(report(fmt::format("summary --mem-budget {}M", budget)).at(0)["safe_jobs"], jobs);
  }
  EXPECT_EQ(report("steps --sort memory --limit 1").at(0).text("name"), "1.o");
  expect_error("$PP report phaseprof.db phases --sort cpu", 2, "--sort is for steps");
  expect_error("$PP report phaseprof.db --step nothing", 1, "choose from 0.o");
}

TEST_F(Builds, DiffListsAddedRemovedAndCachedStepsApartAcrossBuildDirectories) {
  for (const std::string name : {"same", "slower", "larger", "cached", "removed"}) {
    add("gcc/" + name, 0s, 1s);
  }
  save("base.db");
  add("clang/same", 0s, 1100ms);
  add("clang/slower", 0s, 2s);
  add("clang/larger", 0s, 1s, 200);
  add("clang/cached", 0s, 10ms).cache = CacheResult::kHit;
  add("@someone `|<b>", 0s, 1s);
  save("new.db");
  const Row changes = parse_rows(run("$PP diff base.db new.db --format json")).at(0);
  EXPECT_EQ(changes.text("changed_steps.0.name"), "clang/slower");
  EXPECT_EQ(changes.text("changed_steps.0.category"), "optimize");
  EXPECT_EQ(changes.text("changed_steps.1.memory_trend"), "grew");
  EXPECT_FALSE(changes.texts.contains("changed_steps.2.name"));
  EXPECT_EQ(changes.text("removed_steps.0.name"), "gcc/removed");
  EXPECT_EQ(changes.text("cached_steps.0.name"), "clang/cached");
  EXPECT_THAT(run("$PP diff base.db new.db --format markdown"),
              HasSubstr("| `` @someone `\\|<b> `` |"));
  EXPECT_EQ(attempt("$PP diff base.db new.db --fail-above 99").status, 1);
  run("$PP diff base.db new.db --fail-above 101%; $PP diff base.db new.db --fail-above 1 "
      "--cpu-floor 2s --memory-floor 1G");
}

TEST_F(Builds, DiffTakesTheNoiseFromTheRecordingsAndSaysWhenNothingIsShared) {
  run("mkdir quiet noisy slower");
  for (int turn = 0; turn < 5; ++turn) {
    for (const auto& [side, wall] : {std::pair<std::string, Nanos>{"quiet", 1000ms + turn * 1ms},
                                     {"noisy", 800ms + turn * 100ms},
                                     {"slower", 1150ms}}) {
      add("a.o", 0s, wall);
      save(fmt::format("{}/{}.db", side, turn));
    }
  }
  EXPECT_EQ(attempt("$PP diff quiet slower --fail-above 10").status, 1);
  EXPECT_THAT(run("$PP diff noisy slower --fail-above 10"), HasSubstr("within the noise"));
  add("unrelated.o", 0s, 1s);
  save("other.db");
  expect_error("$PP diff quiet other.db", 1, "nothing in common");
  expect_error("mkdir empty; $PP diff quiet empty", 1, "holds no recording");
}

TEST_F(Builds, DiffFindsTheFunctionThatGrewAndDrawsIt) {
  rows_.samples.insert(rows_.samples.end(), 200, {0s, ExecId{1}, 100, 0, StackId{2}});
  save("new.db");
  const Row changes =
      parse_rows(run("$PP diff phaseprof.db new.db --svg out.svg --format json")).at(0);
  EXPECT_EQ(changes.text("functions.0.name"), "read");
  EXPECT_FALSE(changes.texts.contains("functions.1.name"));
  EXPECT_THAT(run("xmllint out.svg"), HasSubstr("cc1plus (6.00 s, was 4.00 s, 85.71%)"));
}

TEST_F(Builds, ATraceNestsStepsProcessesAndPhasesOnEachTrack) {
  add(kHostileName, 0s, 6s).processes = {ProcessId{1}, ProcessId{2}};
  add("beside", 1s, 1s);
  rows_.memory = {{1s, 77}};
  rows_.busy = {to_busy_row({{0s, 6s}, {1s, 2s}})};
  save();
  EXPECT_EQ(
      run(R"script($PP export phaseprof.db --format trace | jq -c '.traceEvents |
      (map(select(.name == "thread_name") | {key: (.tid | tostring), value: .args.name}) | from_entries) as $names |
      (.[] | select(.ph == "X") | [$names[.tid | tostring], .cat, .ts / 1e6, .dur / 1e6]),
      (map(.args.cores // 0) | max + 0), (map(.args.rss_bytes // 0) | max)' | tr -d '"[]' | tr '\n' ' ')script"),
      "slot 1,step,0,6 slot 1,process,0,5 slot 1,phase,0,1 slot 1,phase,0,0.5 slot 2,step,1,1 "
      "slot 1,phase,1,3 slot 1, beside,process,5,1 slot 1, beside,phase,5,1 2 77 ");
}

TEST_F(Builds, UtilizationIsOfBusyCoresOrOfPauses) {
  rows_.busy = {to_busy_row({{0s, 6s}, {0s, 2s}, {3s, 6s}})};
  save();
  const std::vector<Row> points = report("utilization --windows 1s,2s");
  EXPECT_EQ(points.at(0)["minimum"], 0.5);
  EXPECT_EQ(points.at(0)["worst.0.start_seconds"], 2);
  EXPECT_EQ(points.at(1)["minimum"], 0.75);
  // One thread parses for four of six seconds, with a phase nested inside.
  EXPECT_DOUBLE_EQ(report("utilization --windows 6s --pauses 'parse,lex*'").at(0)["minimum"],
                   8.0 / 12);
  EXPECT_DOUBLE_EQ(report("utilization --windows 6s --pauses parse --per-thread").at(0)["minimum"],
                   2.0 / 6);
  expect_error("$PP report phaseprof.db utilization --pauses gc", 1, "no pause 'gc'; choose from");
  save();
  expect_error("$PP report phaseprof.db utilization", 1, "busy_intervals = true");
}

class CallTables : public ProfileTest {
 protected:
  // Two processes. `parse` takes 2, 4 and 9 ms in all, of which `lex` takes 6 and `skip` 1.
  CallTables() {
    recording_ = "result.calls";
    const auto node = [](int parent, const char* symbol, int count, const char* wall) {
      return fmt::format(
          R"({{"parent":{},"symbol":"{}","count":{},"throttled":false,"truncated":false,"wall":[{}]}})",
          parent, symbol, count, wall);
    };
    const auto line = [](const std::string& nodes) {
      return R"({"phaseprof_calls":1,"pid":1,"program":"/bin/tool","wall_ns":9,"cost_ns":25,"lost_calls":0,"exclude":[],"nodes":[)" +
             nodes + "]}\n";
    };
    write(recording_, line(node(-1, "_Z5parsev", 2, "6000000,2000000,4000000,2e13") + "," +
                           node(0, "lex", 1, "6000000,6000000,6000000,3.6e13") + "," +
                           node(1, "skip", 1, "1000000,1000000,1000000,1e12")) +
                          line(node(-1, "_Z5parsev", 1, "9000000,9000000,9000000,8.1e13")));
  }
};

TEST_F(CallTables, SelfAndDeviationAreAsWorkedOutByHand) {
  const Row parse = report("calls").at(0);
  EXPECT_EQ(parse["count"], 3);
  EXPECT_DOUBLE_EQ(parse["self_percent"], 60);
  // The mean is 5, so the squares are 9, 1 and 16, over 2.
  EXPECT_NEAR(parse["stddev_seconds"], std::sqrt(13) / 1e3, 1e-12);
  EXPECT_EQ(
      run("$PP report result.calls | tr -s ' '"),
      "LABEL COUNT DEPTH METRIC UNITS SUM MEAN MIN MAX STDDEV % SELF\n"
      ">>> parse 3 0 wall sec 0.015000000 0.005000000 0.002000000 0.009000000 0.003605551 60.0\n"
      ">>> |_lex 1 1 wall sec 0.006000000 0.006000000 0.006000000 0.006000000 - 83.3\n"
      ">>> |_skip 1 2 wall sec 0.001000000 0.001000000 0.001000000 0.001000000 - 100.0\n"
      "Measuring costs 0.025 us a call, which the times include.\n");
}

TEST_F(CallTables, TheyCanBePrunedFlattenedAndExported) {
  EXPECT_EQ(run("$PP report result.calls calls --format folded --exclude lex"),
            "parse 14000000\nparse;skip 1000000\n");
  EXPECT_EQ(report("calls --max-depth 1").at(1)["truncated"], 1);
  EXPECT_EQ(report("calls --flat").at(2)["depth"], 0);
  EXPECT_THAT(run("$PP report result.calls calls --label-width 8"), HasSubstr(">>> par… "));
  EXPECT_EQ(
      run("$PP report result.calls calls --format trace | jq -c '[.traceEvents[].dur // empty]'"),
      "[15000,6000,1000]\n");
  expect_error("$PP report result.calls calls --metric cpu", 1, "no metric 'cpu'");
}

TEST_F(CallTables, ALineThatWasCutShortLosesOnlyItsProcess) {
  run("truncate -s -20 result.calls");
  EXPECT_EQ(report("calls").at(0)["count"], 2);
  EXPECT_THAT(run("$PP report result.calls summary"),
              HasSubstr("line 2 of 'result.calls' cannot be read"));
  expect_error("truncate -s 30 result.calls; $PP report result.calls", 1, "cannot be read");
}

}  // namespace
}  // namespace phaseprof::test
