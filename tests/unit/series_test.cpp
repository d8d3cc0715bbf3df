// Names that hardly run must not take the series of the tools that matter.
#include <fmt/format.h>

#include "base/text.h"
#include "exporters/prometheus/metrics.h"
#include "model/row_edits.h"
#include "tests/support/shell.h"

namespace phaseprof::test {
namespace {

using namespace std::chrono_literals;

constexpr size_t kLimit = 4000;

struct ToolRun {
  std::string tool;
  std::string phase;  // Empty for none.
  std::string category = "other";
  std::string unit = "ci.service";
  Nanos cpu = 1ms;
};

class Series : public testing::Test {
 protected:
  Series() { metrics_.begin_run(kLimit, {"unit"}); }

  Batch batch_of(const ToolRun& run) {
    const uint32_t id = ++runs_;
    cpu_ += run.cpu;
    Batch batch;
    batch.rows.processes = {{.id = ProcessId{id}, .wait_status = 0}};
    ExecRow& exec = batch.rows.execs.emplace_back();
    exec = {.id = ExecId{id},
            .process_id = ProcessId{id},
            .tool = run.tool,
            .category = run.category,
            .owner = {{"unit", run.unit}}};
    exec.used.cpu_ns = run.cpu.count();
    exec.used.peak_rss_bytes = 1;
    if (!run.phase.empty()) {
      batch.rows.phases = {{.id = PhaseId{id},
                            .exec_id = exec.id,
                            .name = run.phase,
                            .category = run.category,
                            .self_cpu_ns = 1}};
    }
    return batch;
  }

  void observe(const ToolRun& run, int times = 1) {
    for (int time = 0; time < times; ++time) {
      metrics_.observe(batch_of(run));
    }
  }

  void run_test_programs(const std::string& prefix, int times, const std::string& phase = "") {
    for (int number = 0; number < 300; ++number) {
      observe({fmt::format("{}_{}_test", prefix, number), phase}, times);
    }
  }

  // Of the series whose name and labels match the glob.
  double sum(const std::string& glob) {
    const std::string scrape = metrics_.scrape({});
    double total = 0;
    for (const std::string_view line : split(scrape, '\n')) {
      const size_t space = line.rfind(' ');
      total += matches_glob("phaseprof_" + glob, line.substr(0, space))
                   ? std::stod(std::string(line.substr(space)))
                   : 0;
    }
    return total;
  }
  double runs_of(const std::string& tool) { return sum("tool_runs_total*tool=\"" + tool + "\"*"); }

  void expect_right_totals() {
    EXPECT_EQ(sum("tool_runs_total{*"), runs_);
    EXPECT_NEAR(sum("tool_cpu_seconds_total{*"), to_seconds(cpu_), 1e-6);
    EXPECT_NEAR(sum("phase_cpu_seconds_total{*"), to_seconds(cpu_), 1e-6);
    EXPECT_LE(sum("series"), kLimit);
  }

  Metrics metrics_{"1", "1", [](const std::string& tool) { return tool == "ar"; }};
  uint32_t runs_ = 0;
  Nanos cpu_{};
};

TEST_F(Series, BuildToolsGetTheirOwnWhetherTheyComeBeforeOrAfterManyTestPrograms) {
  observe({"cc1", "parse", "frontend"});
  run_test_programs("once", 1);
  run_test_programs("marked", 1, "setup");
  run_test_programs("often", 30);
  observe({"cc1", "optimize", "frontend"});
  observe({"lld", "write", "link"});
  observe({"ar"});
  EXPECT_EQ(runs_of("cc1"), 2);
  EXPECT_EQ(runs_of("lld"), 1);
  EXPECT_EQ(runs_of("ar"), 1);
  EXPECT_EQ(sum(R"(phase_duration_seconds_count{phase="optimize",tool="cc1",unit="ci.service"})"),
            1);
  expect_right_totals();
}

TEST_F(Series, CodeGenerationThatWasSampledInOptimizationPassesCountsAsOptimizing) {
  Batch batch = batch_of({.tool = "cc1", .phase = "generate", .category = "codegen", .cpu = 2s});
  batch.rows.phases[0].self_cpu_ns = Nanos(2s).count();
  batch.rows.execs[0].optimizing_ppm = 600'000;
  metrics_.observe(batch);
  EXPECT_NEAR(sum(R"(phase_cpu_seconds_total{category="optimize",phase="generate"*)"), 1.2, 1e-6);
  EXPECT_NEAR(sum(R"(phase_cpu_seconds_total{category="codegen",phase="generate"*)"), 0.8, 1e-6);
  expect_right_totals();
}

TEST_F(Series, AnUnknownToolEarnsItsOwnByRunningOftenOrLong) {
  run_test_programs("once", 1);
  observe({"rare"}, 2);
  observe({"generator"}, 10);
  observe({.tool = "simulator", .cpu = 2min});
  EXPECT_EQ(runs_of("rare"), 0);
  EXPECT_EQ(runs_of("generator"), 8);
  EXPECT_EQ(runs_of("simulator"), 1);
  run_test_programs("thrice", 3);
  observe({"packer"}, 40);
  EXPECT_EQ(runs_of("packer"), 11);
  expect_right_totals();
}

TEST_F(Series, ABuildToolKeepsItsNameWhenOwnersAndPhaseNamesFillTheLimit) {
  for (int number = 0; number < 300; ++number) {
    observe(
        {"cc1", fmt::format("pass {}", number), "frontend", fmt::format("job{}.service", number)});
  }
  observe({"lld", "write", "link"});
  EXPECT_EQ(runs_of("cc1"), 300);
  EXPECT_EQ(runs_of("lld"), 1);
  expect_right_totals();
}

TEST_F(Series, AToolThatHasItsCpuUnderItsOwnNameHasItsRunsThereToo) {
  Batch all;
  for (int number = 0; number < 300; ++number) {
    append_rows(all.rows, batch_of({fmt::format("suite_{}", number)}).rows);
  }
  metrics_.observe(all);
  const double named = sum("tool_cpu_seconds_total{*suite_*") * 1000;
  EXPECT_GT(named, 20);
  EXPECT_NEAR(runs_of("suite_*"), named, 1e-6);
  EXPECT_NEAR(sum("tool_duration_seconds_count{*suite_*"), named, 1e-6);
  expect_right_totals();
}

TEST_F(Series, ThoseThatAreDroppedGiveTheirShareBack) {
  const ToolRanking ranking({});
  prometheus::Registry registry;
  auto& family = prometheus::BuildCounter().Name("runs").Register(registry);
  CappedSeries series(ranking);
  series.configure(kLimit, {});
  std::array<uint64_t, 2> overflows{};
  for (uint64_t& each : overflows) {
    for (int number = 0; number < 100; ++number) {
      series.counter(family, {{"tool", std::to_string(++runs_)}});
    }
    each = series.overflows();
    series.remove_unused_since(Nanos::max());
  }
  EXPECT_LT(overflows[0], 100);
  EXPECT_EQ(overflows[1], 2 * overflows[0]);
}

TEST_F(Series, ARankFadesWhenAToolStopsRunning) {
  ToolRanking ranking({});
  const std::optional<double> lowest = ranking.share_for("tool");
  for (int run = 0; run < 4; ++run) {
    ranking.observe(batch_of({"tool"}), {});
  }
  EXPECT_GT(ranking.share_for("tool"), lowest);
  ranking.observe({}, 1h);
  EXPECT_EQ(ranking.share_for("tool"), lowest);
}

}  // namespace
}  // namespace phaseprof::test
