#include <cmath>

#include "tests/support/example.h"

namespace phaseprof::test {
namespace {

using testing::HasSubstr;
using Reports = ExampleTest;

constexpr const char* kPrintedName = "=cmd;\"<script>alert(1)</script>&,?? 12";

TEST_F(Reports, TheSummarySetsSamplesAgainstCpuAndGivesEveryLoss) {
  const Row totals = summary();
  EXPECT_EQ(totals["wall_seconds"], 6);
  EXPECT_EQ(totals["cpu_seconds"], 5);
  EXPECT_EQ(totals["samples"], 500);
  EXPECT_EQ(totals["sampled_cpu_seconds"], 5);
  EXPECT_EQ(totals["whole_stack_ratio"], 0.75);
  EXPECT_EQ(totals["lost_samples"], 7);
  EXPECT_EQ(totals["lost_events"], 0);
  EXPECT_EQ(totals["exit_status"], 2);
  EXPECT_EQ(totals["cpu_seconds_by_category.frontend"], 2.75);
  EXPECT_EQ(totals["cpu_seconds_by_category.other"], 1);
  EXPECT_TRUE(totals.is_null("overhead_cpu_seconds"));
  EXPECT_THAT(run("$PP report phaseprof.db"), HasSubstr("7 samples (4 queue full, 3 ring full)"));
}

TEST_F(Reports, APhaseRowSumsItsInstances) {
  const Row parse = phase("parse");
  EXPECT_EQ(parse["count"], 2);
  EXPECT_EQ(parse["wall_seconds"], 4);
  EXPECT_EQ(parse["cpu_seconds"], 3);
  EXPECT_EQ(parse["self_cpu_seconds"], 2.75);
  EXPECT_EQ(parse["min_seconds"], 1);
  EXPECT_EQ(parse["max_seconds"], 3);
  EXPECT_DOUBLE_EQ(parse["stddev_seconds"], std::sqrt(2));
  EXPECT_EQ(parse["peak_rss_bytes"], 3000);
  EXPECT_EQ(parse["rss_delta_bytes"], 100);
  EXPECT_EQ(parse["written_bytes"], 60);
  EXPECT_TRUE(parse.is_null("alloc_bytes"));
  EXPECT_EQ(phase("[no phase]")["cpu_seconds"], 1);
  EXPECT_EQ(phase("[no phase]")["wall_seconds"], 1);
  EXPECT_THAT(run("$PP report phaseprof.db phases | tr -s ' '"),
              HasSubstr("\ncc1plus parse frontend 2 3.00 s 91.7 4.00 s 2.00 s 1.00 s 3.00 s 1.41 s "
                        "2 us 2.9 KiB\n"));
}

TEST_F(Reports, ProcessesHaveShellStatuses) {
  const std::vector<Row> processes = report("processes");
  EXPECT_EQ(processes.at(0)["exit_status"], 2);
  EXPECT_EQ(processes.at(1)["exit_status"], 137);
  EXPECT_EQ(processes.at(1)["start_seconds"], 5);
  EXPECT_EQ(processes.at(1).text("tool"), kPrintedName);
}

TEST_F(Reports, ARecursiveFunctionCountsOnceASample) {
  const std::vector<Row> functions = report("functions --limit 1");
  ASSERT_EQ(functions.size(), 1);
  EXPECT_EQ(functions[0].text("function"), "next");
  EXPECT_EQ(functions[0].text("binary"), "/usr/bin/cc1plus");
  EXPECT_EQ(functions[0]["self_samples"], 250);
  EXPECT_EQ(functions[0]["total_samples"], 250);
  EXPECT_EQ(functions[0]["line"], 42);
}

TEST_F(Reports, FiltersTakeAToolOrAPhaseWithWhatIsInIt) {
  EXPECT_EQ(report("summary --tool 'cc1*'").at(0)["cpu_seconds"], 4);
  EXPECT_EQ(report("summary --phase parse").at(0)["cpu_seconds"], 3);
  EXPECT_EQ(report("summary --phase parse").at(0)["samples"], 300);
  EXPECT_EQ(report("phases --phase parse").size(), 2);
  EXPECT_EQ(report("processes --phase 'lex*'").size(), 1);
  expect_error("$PP report phaseprof.db --tool gcc", 1, "cc1plus");
  expect_error("$PP export phaseprof.db --format folded --phase lexing", 1, "no phase 'lexing'");
}

TEST_F(Reports, CsvKeepsAHostileNameAsTextForAnotherReader) {
  EXPECT_EQ(run(R"($PP report phaseprof.db phases --format csv >out.csv
                   sqlite3 :memory: '.import --csv out.csv t' "SELECT phase FROM t WHERE category = 'link' AND allocs = ''")"),
            std::string("'") + kPrintedName + "\n");
}

TEST_F(Reports, BenchmarkTextHasALineForEachInstance) {
  EXPECT_EQ(run("$PP report phaseprof.db phases --format bench --tool cc1plus"),
            "pkg: cc1plus\n"
            "BenchmarkParse 1 1000000000 ns/op\t1000000000 cpu-ns/op\t1000 peak-RSS-B\n"
            "BenchmarkLexAll_2 1 500000000 ns/op\t250000000 cpu-ns/op\t2000 peak-RSS-B\n"
            "BenchmarkParse 1 3000000000 ns/op\t2000000000 cpu-ns/op\t3000 peak-RSS-B\n"
            "BenchmarkTotalTime 1 4000000000 ns/op\n");
}

TEST_F(Reports, AnEmptyRecordingHasEveryView) {
  write_recording(path("phaseprof.db"), {.counters = example_rows().counters});
  EXPECT_TRUE(summary().is_null("whole_stack_ratio"));
  for (const std::string view : {"phases", "processes", "functions"}) {
    EXPECT_TRUE(report(view).empty());
    EXPECT_THAT(run("$PP report phaseprof.db --format csv " + view),
                testing::ContainsRegex("^[a-z_,]+\n$"));
  }
  EXPECT_THAT(run("$PP export phaseprof.db --format svg | xmllint -"),
              HasSubstr("There are no samples"));
}

}  // namespace
}  // namespace phaseprof::test
