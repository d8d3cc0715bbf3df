// The page of a constructed recording in Chromium, and the server of `view`.
#include "model/keys.h"
#include "tests/support/build_example.h"
#include "tests/support/example.h"
#include "tests/unit/cause_report_test.h"

namespace phaseprof::test {
namespace {

using namespace std::chrono_literals;
using testing::ContainsRegex;
using testing::HasSubstr;

class Page : public ExampleTest {
 protected:
  std::string texts(const std::string& fragments) const {
    return run("$PP export " + recording_ + " --format html -o page.html; browse texts page.html " +
               fragments);
  }
};

TEST_F(Page, NamesStayTextInEveryView) {
  const std::string shown = texts(
      "view={timeline,flame,steps,phases,calls,code,functions,utilization{,\\&measure=pauses},"
      "overview} phase=x");
  for (const std::string view : {"flame", "phases", "functions", "utilization&measure=pauses"}) {
    EXPECT_THAT(shown, ContainsRegex("view=" + view + ": [^\n]*\"<script>alert\\(1\\)</script>&"));
  }
  EXPECT_THAT(shown, ContainsRegex("“x” is not valid for phase. Choose from [^\n]*parse"));
}

TEST_F(Page, AnEmptyRecordingSaysWhatIsMissingAndHowToGetIt) {
  write_recording(path("phaseprof.db"), {});
  const std::string shown = texts(
      "view={timeline,flame,steps,phases,calls,code,utilization,overview,x,causes,chain,whatif,"
      "stages,compare}");
  for (const char* said :
       {"No processes Nothing ran. Record", "No samples Record a longer", "No steps Steps are",
        "record with --phase", "No call tree Record with", "No code phaseprof record",
        "--preset go-gc", "No CPU time", "No causes Causes were not measured", "No critical path",
        "Nothing to replay", "No stages", "phaseprof diff BASE NEW",
        "Choose from overview, timeline"}) {
    EXPECT_THAT(shown, HasSubstr(said));
  }
}

TEST_F(Page, ARangeCountsOnlyItsPartOfAPhaseAndUnknownsAreNotFigures) {
  const std::string shown =
      texts("'view=phases&range=500000000-2500000000' view=utilization{,'&measure=pauses'}");
  // Half of each of the two instances, which have 1 s and 2 s of CPU in 1 s and 3 s.
  EXPECT_THAT(shown, HasSubstr("parse cc1plus frontend 1.5 s 1.38 s 2 s 2 "));
  EXPECT_THAT(shown, ContainsRegex("view=utilization: [^\n%]*Utilization is not known[^\n%]*\n"));
  EXPECT_THAT(shown, ContainsRegex("measure=pauses: [^\n%]*No pauses are chosen[^\n%]*\n"));
}

TEST_F(Page, AFrameLeadsToTheCodeOfItsOwnBinary) {
  Rows rows = example_rows();
  rows.execs[1].tool = "cc1";
  rows.files.push_back({FileId{3}, "/usr/bin/cc1", "ef01"});
  rows.names.push_back({NameId{100}, "work"});
  for (const uint32_t exec : {1, 2}) {
    const uint32_t id = 100 + exec;
    const FileId file{2 * exec - 1};
    rows.frames.push_back({FrameId{id}, file, 0x9000});
    rows.symbols.push_back({FrameId{id}, 0, NameId{100}});
    rows.code.push_back({file, 0x9000, "work", {0xc3}});
    rows.stacks.push_back({StackId{id}, StackOutcome::kWhole, {FrameId{id}}});
    rows.samples.insert(rows.samples.end(), 60 / exec, {{}, ExecId{exec}, 100, 0, StackId{id}});
  }
  write_recording(path("phaseprof.db"), std::move(rows));
  EXPECT_EQ(run("$PP export phaseprof.db --format html -o page.html; browse namesakes page.html "
                "cc1 cc1plus"),
            "30 samples of the whole recording, in /usr/bin/cc1\n"
            "60 samples of the whole recording, in /usr/bin/cc1plus\n");
}

TEST_F(Page, AFailedBuildLeadsWithItsStepWhoseDetailsStayInSight) {
  BuildExample build(128);
  BuildExample::make_wait(build.add_step("fetch", 0s, 10s), WaitReason::kNetwork);
  StepRow& failed = build.add_step("<img src=x>.o", 500ms, 2s);
  failed.wait_status = 1 << 8;
  build.rows.commands.push_back(
      {failed.id, "cc -D" + std::string(3000, 'x') + " -c '</script>.c'"});
  for (int part = 1; part <= 126; ++part) {
    build.add_step(fmt::format("part{}.o", part), 1s, 1s);
  }
  Rows rows = build.finish();
  std::erase_if(rows.counters,
                [](const CounterRow& row) { return row.name == counter::kExitStatus; });
  rows.counters.push_back({counter::kExitStatus, 2});
  write_recording(path("phaseprof.db"), std::move(rows));
  const Outcome outcome =
      attempt("$PP export phaseprof.db --format html -o page.html; browse failure page.html");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST_F(Page, TwoBuildsSideBySideAgreeWithDiff) {
  for (const bool is_new : {false, true}) {
    BuildExample build;
    build.add_step("same.o", 0s, 2s);
    build.add_step("slower.o", 0s, is_new ? 9s : 3s);
    build.add_step(is_new ? "added.o" : "removed.o", 2s, 1s);
    for (StepRow& step : build.rows.steps) {
      step.cpu_by_category.front() = step.wall.count();
    }
    write_recording(path(is_new ? "phaseprof.db" : "base.db"), build.finish());
  }
  const Outcome outcome =
      attempt("$PP diff base.db phaseprof.db --format html >page.html; browse compare page.html");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST_F(Page, ACallTreeIsShown) {
  recording_ = "calls";
  run("LD_PRELOAD=${PP%/*}/libphaseprof-instrument.so PHASEPROF_OUTPUT=calls $FIX/lives threads");
  EXPECT_THAT(texts("view=calls"), ContainsRegex("brief[^ ]*( .throttled.)? 1000 .* leaf"));
}

using PageOfCauses = CauseReportTest;

TEST_F(PageOfCauses, NamesStayText) {
  const std::string name = "<img src=x onerror=alert(1)>";
  add_step(name, "/src/a.cpp");
  add_samples(50, {file("/src/a.cpp"), file(name, 1)});
  add_samples(50, {file("/src/a.cpp"), instance(name, kFunctionTemplate, name)});
  add_samples(50, {function(name, name), pass(name)});
  save();
  const std::string shown = run(
      "$PP export phaseprof.db --format html -o page.html; browse texts page.html "
      "'view=causes&of='{headers,templates,compiled,passes,flame} view={overview,steps,waiting} "
      "'view=timeline&step=0' | grep -cF '" +
      name + "'");
  EXPECT_EQ(shown, "9\n");
}

TEST_F(Page, ViewTakesEachTokenOnceAndOnlyUnderALoopbackName) {
  EXPECT_EQ(run(R"script(start_viewer
      status() { curl -s -o answer -w '%{http_code} ' "$@"; }
      status "${url%%\?*}"; status -H 'Host: builds.example' "$url"
      status -c jar "$url"; grep -c '<title>phaseprof' answer
      status "$url"; status -b jar "$url"; status "$(tail -n 1 viewer.log)"; kill $viewer; wait $viewer)script"),
            "403 403 200 1\n403 200 200 ");
  expect_error("$PP view phaseprof.db --listen 0.0.0.0:0", 1, "only on loopback");
}

}  // namespace
}  // namespace phaseprof::test
