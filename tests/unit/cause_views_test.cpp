// The views and exports of causes, on constructed recordings.
#include "analysis/causes/cause_tally.h"
#include "analysis/recording/loading.h"
#include "analysis/recording/window_folder.h"
#include "model/keys.h"
#include "tests/unit/cause_report_test.h"

namespace phaseprof::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class CauseViews : public CauseReportTest {
 protected:
  // Each step has 100 samples of the compiler, and 4 of the assembler.
  void add_steps(int count) {
    const SubjectRow get = instance("Box::get", kFunctionTemplate, "/src/box.h");
    const SubjectRow list = instance("List", kClassTemplate, "/src/list.h");
    for (int number = 0; number < count; ++number) {
      const SubjectRow source = add_app_step(number);
      const SubjectRow common = file("/src/common.h", 1);
      add_samples(1, {none("starting up")});
      add_samples(4, {source});
      add_samples(5, {source, common});
      add_samples(30, {source, common, file(kJson, 5)});
      add_samples(20, {source, common, file(kJson, 5), file("/usr/include/json/detail.hpp", 9)});
      add_samples(10, {source, common, file(kJson, 5), list});
      add_samples(6, {get});
      add_samples(12, {get, list, list});
      add_samples(8, {function("run", "/src/box.h"), pass("pre")});
      add_samples(3, {function("run", "/src/box.h"), pass("ira", "codegen")});
      add_samples(1, {pass("inline")});
      add_process("as");
      add_samples(4, {});
    }
  }

  void save_window(int minute, Rows window) {
    const Nanos start = 500'000h + minute * 1min;
    window.facts = {{fact::kRun, "1"}};
    window.counters.push_back({counter::kStartUnixNs, start.count()});
    run("mkdir -p state");
    write_recording(path("state/" + window_name(start) + ".db"), std::move(window));
    recording_ = "state";
  }
};

TEST_F(CauseViews, AHeaderHasTheTimeOfItsIncludesButNotOfTemplates) {
  add_steps(3);
  save();
  const std::vector<Row> headers = report("headers");
  ASSERT_EQ(headers.size(), 3);
  EXPECT_EQ(headers[0].text("header"), "/src/common.h");
  EXPECT_DOUBLE_EQ(headers[0]["cpu_seconds"], 1.65);
  const Row& json = headers[1];
  EXPECT_EQ(json.text("header"), kJson);
  EXPECT_DOUBLE_EQ(json["cpu_seconds"], 1.5);
  EXPECT_DOUBLE_EQ(json["self_cpu_seconds"], 0.9);
  EXPECT_DOUBLE_EQ(json["instantiation_cpu_seconds"], 0.3);
  EXPECT_EQ(json["samples"], 150);
  EXPECT_EQ(json["steps"], 3);
  EXPECT_DOUBLE_EQ(json["rebuild_cpu_seconds"], 3.12);
  EXPECT_EQ(json.text("included_by.0"), "/src/common.h");
  EXPECT_EQ(json["includes.0.line"], 5);
  EXPECT_EQ(headers[2].text("include_chain.2"), kJson);
  const std::string text = run("$PP report phaseprof.db headers");
  EXPECT_THAT(text, HasSubstr("common.h:5 > <json/json.hpp>\n"));
  EXPECT_THAT(text, HasSubstr("lower bounds"));
  EXPECT_THAT(text, HasSubstr("3 had no subject: 3 starting up."));
  EXPECT_EQ(report("headers --step '*/1.cpp.o' --limit 1").at(0)["samples"], 55);
}

TEST_F(CauseViews, ARecursiveTemplateCountsOnceAndFunctionsNameTheirCostliestPass) {
  add_steps(2);
  save();
  const std::vector<Row> templates = report("templates");
  ASSERT_EQ(templates.size(), 2);
  EXPECT_EQ(templates[0].text("template"), "List");
  EXPECT_EQ(templates[0]["samples"], 44);
  EXPECT_EQ(templates[1].text("header"), "/src/box.h");
  EXPECT_DOUBLE_EQ(templates[1]["cpu_seconds"], 0.36);
  EXPECT_DOUBLE_EQ(templates[1]["self_cpu_seconds"], 0.12);
  const Row compiled = report("compiled").at(0);
  EXPECT_EQ(compiled.text("function"), "run");
  EXPECT_EQ(compiled["samples"], 22);
  EXPECT_EQ(compiled["steps"], 2);
  EXPECT_EQ(compiled.text("costliest_pass"), "pre");
  EXPECT_EQ(run("$PP report phaseprof.db passes --format csv"),
            "tool,pass,category,cpu_seconds,cpu_percent,samples,steps\n"
            "cc1plus,pre,optimize,0.16,8,16,2\ncc1plus,ira,codegen,0.06,3,6,2\n"
            "cc1plus,inline,optimize,0.02,1,2,2\n");
}

TEST_F(CauseViews, TheSourcesOfAUnityBuildAreNotHeadersAndTwoRunsUnderCcacheAreOneStep) {
  const std::vector chain = {add_app_step(0), file("/src/part.cpp", 2), file(kJson, 1)};
  add_samples(5, chain);
  add_process("cc1plus");
  add_samples(20, chain);
  save();
  const std::vector<Row> headers = report("headers");
  ASSERT_EQ(headers.size(), 1);
  EXPECT_EQ(headers[0]["samples"], 25);
  EXPECT_EQ(headers[0]["steps"], 1);
  EXPECT_EQ(headers[0].text("included_by.0"), "/src/part.cpp");
}

TEST_F(CauseViews, AnOutlineGivesTheSameAnswersAndTheSummaryNamesNoTimeTwice) {
  add_steps(5);
  const Rows whole = rows;
  save("whole.db");
  rows = whole;
  rows.counters.push_back({counter::kProcesses, 10});
  save();
  for (const std::string view : {"headers", "templates", "compiled", "passes", "advice"}) {
    EXPECT_EQ(run("$PP report phaseprof.db " + view), run("$PP report whole.db " + view));
  }
  EXPECT_THAT(run("$PP report phaseprof.db"),
              HasSubstr("Causes       2.75 s parsing common.h, in 5 steps\n"
                        "             900.0 ms instantiating Box::get, in 5 steps\n"
                        "             550.0 ms compiling run, in 5 steps\n"
                        "Advice       move the #include of <json/json.hpp> out of common.h: saves "
                        "perhaps 2.4 s of CPU\n"));
  EXPECT_EQ(summary()["samples_with_subject"], 495);
  EXPECT_EQ(summary()["samples_without_subject_by_reason.starting up"], 5);
}

TEST_F(CauseViews, AnOutlineWithTooManySubjectsSaysThatItLeavesThemOut) {
  add_steps(1);
  const int64_t count = std::ssize(rows.subjects);
  rows.counters.push_back({counter::kProcesses, 2});
  save();
  for (const int64_t limit : {count, count - 1}) {
    const Recording outline = load_recording(
        path(recording_), {.programs = false, .subjects = true, .max_subjects = limit});
    EXPECT_EQ(total_causes(Selection(outline)).samples(), limit == count ? 100 : 0);
    EXPECT_EQ(outline.rows().warnings.size(), limit == count ? 0 : 1);
  }
}

TEST_F(CauseViews, WhatWasNotMeasuredIsNeverAnEmptyTable) {
  const std::string old = source_path("tests/recordings/format-1.db");
  expect_error("$PP report " + old + " headers --format json", 1, "older phaseprof");
  expect_error("$PP export " + old + " --causes --format svg", 1, "older phaseprof");
  add_app_step(0);
  add_samples(9, {});
  save();
  expect_error("$PP report phaseprof.db advice", 1, "causes were not measured");
  EXPECT_TRUE(summary().is_null("samples_with_subject"));
  add_app_step(0);
  add_samples(9, {none("unknown compiler")});
  save();
  expect_error("$PP report phaseprof.db passes", 1, "9 unknown compiler");
}

TEST_F(CauseViews, SubjectsThatDoNotFitTogetherAreDamage) {
  add_steps(1);
  const Rows sound = rows;
  rows.subjects[2].parent_id = rows.subjects[3].id;
  save();
  expect_error("$PP report phaseprof.db headers", 1, "parent is missing, or comes after it");
  rows = sound;
  rows.subjects.pop_back();
  save();
  expect_error("$PP report phaseprof.db headers", 1, "subject or program is missing");
  add_samples(1, std::vector(2000, add_app_step(0)));
  save();
  expect_error("$PP report phaseprof.db headers", 1, "too long");
}

TEST_F(CauseViews, AStepThatSpansWindowsCountsOnceAndASecondBuildAddsNothingToARebuild) {
  add_steps(1);
  Rows unfinished = rows;
  unfinished.steps.clear();
  save_window(0, unfinished);
  save_window(1, rows);
  save_window(2, rows);
  for (const std::string filter : {"", "--step '*.o'"}) {
    const Row json = report("headers " + filter).at(1);
    EXPECT_EQ(json["samples"], 150);
    EXPECT_DOUBLE_EQ(json["rebuild_cpu_seconds"], 1.04);
  }
  EXPECT_EQ(report("headers").at(1)["steps"], 2);
  EXPECT_EQ(folded("--causes").count("CMakeFiles/app.dir/0.cpp.o;*"), 312);
  run("cp " + source_path("tests/recordings/format-1.db") + " state/" + window_name(500'001h) +
      ".db");
  EXPECT_THAT(attempt("$PP report state headers").err,
              HasSubstr("1 of 4 windows are from an older"));
}

TEST_F(CauseViews, AtTheMemoryLimitRareRowsAreDroppedAndCommonOnesStayExact) {
  constexpr size_t kLimit = 100'000;
  CauseTally tally(kLimit);
  for (int window = 0; window < 100; ++window) {
    add_steps(1);
    add_process("cc1plus");
    for (int rare = 0; rare < 50; ++rare) {
      add_samples(1, {function(fmt::format("rare_{}_{}", window, rare), "/src/0.cpp")});
    }
    SampleGrouper groups;
    for (const SampleRow& sample : rows.samples) {
      groups.add(sample);
    }
    const Recording recording(std::exchange(rows, CauseExample().rows), groups.take());
    tally.add(Selection(recording));
  }
  const CauseTotals totals = tally.finish();
  EXPECT_LT(totals.bytes(), kLimit);
  EXPECT_EQ(totals.dropped_up_to, 1);
  EXPECT_EQ(totals.samples(), 15'000);
  EXPECT_EQ(ranked(totals.functions, &CompiledTotal::samples).at(0)->second.samples, 1100);
}

TEST_F(CauseViews, TheFlameGraphIsOfStepsAndChainsAndHostileNamesStayText) {
  add_steps(1);
  add_step("#odd.o", "odd.cpp");
  add_samples(2, {function(kHostileName, kHostileName)});
  save();
  EXPECT_EQ(run("$PP export phaseprof.db --causes --format folded | sed 's/^CMake[^;]*;//'"),
            "/src/0.cpp 4\n/src/0.cpp;/src/common.h 5\n"
            "/src/0.cpp;/src/common.h;/usr/include/json/json.hpp 30\n"
            "/src/0.cpp;/src/common.h;/usr/include/json/json.hpp;/usr/include/json/detail.hpp 20\n"
            "[as] 4\n[starting up] 1\nfunction:run;pass:ira 3\nfunction:run;pass:pre 8\n"
            "pass:inline 1\ntemplate:Box::get 6\ntemplate:Box::get;template:List;template:List 12\n"
            "template:List 10\n_odd.o;function:=cmd:\"<script>alert(1)</script>&,??_12 2\n");
  EXPECT_THAT(run("$PP export phaseprof.db --causes --format svg | xmllint -"),
              HasSubstr("template:Box::get (18 samples"));
  EXPECT_THAT(run("$PP export phaseprof.db --causes --format pprof -o causes.pb.gz; "
                  "go tool pprof -top -cum causes.pb.gz | tr -s ' '"),
              HasSubstr("0.18s 16.98% template:Box::get"));
  expect_error("$PP export phaseprof.db --causes --format html", 2, "choose folded, svg or pprof");
}

TEST(SourcePaths, AreSpelledAsTheyAreIncluded) {
  EXPECT_EQ(include_spelling("/usr/include/c++/12/regex"), "<regex>");
  EXPECT_EQ(include_spelling("/usr/include/x86_64-linux-gnu/sys/stat.h"), "<sys/stat.h>");
  EXPECT_EQ(include_spelling("/usr/lib/llvm-16/include/c++/v1/vector"), "<vector>");
  EXPECT_EQ(include_spelling("/b/_deps/fmt-src/include/fmt/core.h"), "<fmt/core.h>");
  EXPECT_EQ(include_spelling("/src/include/app/a.h"), "\"/src/include/app/a.h\"");
}

}  // namespace
}  // namespace phaseprof::test
