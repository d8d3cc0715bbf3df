// Work that spans windows and scrapes is counted once.
#include <fmt/format.h>
#include <rapidcheck.h>

#include <csignal>

#include "analysis/recording/merger.h"
#include "analysis/recording/process_joiner.h"
#include "analysis/recording/window_folder.h"
#include "analysis/totals/phase_totals.h"
#include "base/text.h"
#include "exporters/prometheus/metrics.h"
#include "service/state_directory.h"
#include "service/window.h"
#include "service/window_index.h"
#include "tests/support/example.h"
#include "tests/unit/replay.h"

namespace phaseprof::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

double sum_of_series(const std::string& scrape, const std::string& glob) {
  double sum = 0;
  for (const std::string_view line : split(scrape, '\n')) {
    sum += matches_glob(glob, line) ? std::stod(std::string(line.substr(line.rfind(' ')))) : 0;
  }
  return sum;
}

std::vector<std::string> describe(const std::vector<PhaseTotal>& totals) {
  std::vector<std::string> rows;
  rows.reserve(totals.size());
  for (const PhaseTotal& total : totals) {
    rows.push_back(fmt::format("{} {} {} {} {}", total.tool, total.phase, total.count.value(),
                               total.wall_ns.value(), total.used.cpu_ns.value()));
  }
  std::ranges::sort(rows);
  return rows;
}

TEST(Windows, WhereverTheyAreCutTheyMergeToTheUncutRecordingAndMetricsAgree) {
  EXPECT_TRUE(rc::check([](const std::vector<std::array<uint8_t, 4>>& steps) {
    Replay whole;
    Replay cut;
    Window window("test");
    Merger merger;
    PhaseTally tally;
    ProcessJoiner joiner([&tally](const Recording& part) { tally.add_processes(Selection(part)); });
    WindowTotals totals;
    Metrics metrics("1", "1");
    metrics.begin_run(20'000, {});
    const auto take_batch = [&](bool ends_window) {
      Batch batch = cut.take_batch(ends_window);
      metrics.observe(batch);
      window.add(std::move(batch));
      if (ends_window) {
        const Recording closed(window.close(), {});
        merger.add(closed);
        joiner.add(closed, totals.add(closed));
      }
    };
    whole.start(1);
    cut.start(1);
    for (const auto& [site, depth, thread, choice] : steps) {
      for (Replay* replay : {&whole, &cut}) {
        replay->hit(SiteId{1U + site % 5U}, depth % 4, thread % 3);
        replay->report_progress();
      }
      if (choice % 3 != 0) {
        take_batch(choice % 3 == 1);
      }
    }
    whole.exit();
    cut.exit();
    take_batch(true);
    joiner.finish();
    const auto uncut = describe(total_phases(Selection(whole.recording())));
    RC_ASSERT(describe(total_phases(Selection(merger.finish()))) == uncut);
    RC_ASSERT(describe(tally.totals()) == uncut);
    const std::string scrape = metrics.scrape({});
    const double expected = static_cast<double>(steps.size()) / 1000;
    RC_ASSERT(std::abs(sum_of_series(scrape, "phaseprof_tool_cpu_seconds_total{*") - expected) <
              1e-9);
    RC_ASSERT(std::abs(sum_of_series(scrape, "phaseprof_phase_cpu_seconds_total{*") - expected) <
              1e-9);
    RC_ASSERT(
        sum_of_series(scrape, R"(phaseprof_tool_runs_total{outcome="success",tool="tool"}*)") == 1);
  }));
}

using Scrapes = ShellTest;

TEST_F(Scrapes, TenThousandToolsStayUnderTheCapWithTheirTotalsAndPassPromtool) {
  Replay replay;
  Metrics metrics("1", "1");
  metrics.begin_run(2000, {"unit"});
  for (int pid = 1; pid <= 10'000; ++pid) {
    replay.start(pid, pid == 1 ? "a\"\\\n\xff" : "tool" + std::to_string(pid));
    replay.hit(kEnterA, 1);
    replay.exit(pid % 2 == 0 ? 0 : SIGKILL);
    metrics.observe(replay.take_batch(false));
  }
  const std::string scrape = metrics.scrape({});
  write("scrape", scrape);
  run("promtool check metrics <scrape; ! grep -v '^#' scrape | sed 's/ [^ ]*$//' | sort | uniq -d "
      "| grep .");
  EXPECT_LE(std::stoi(run("grep -c 'tool=' scrape")), 2000);
  EXPECT_NEAR(sum_of_series(scrape, "phaseprof_tool_cpu_seconds_total{*"), 10, 1e-6);
  EXPECT_EQ(sum_of_series(scrape, R"(phaseprof_tool_runs_total{outcome="killed"*)"), 5000);
  EXPECT_EQ(sum_of_series(scrape, "phaseprof_phase_duration_seconds_count{*"), 10'000);
  EXPECT_THAT(scrape, HasSubstr(R"(phaseprof_tool_cpu_seconds_total{tool="other",unit="other"})"));
  EXPECT_THAT(scrape, HasSubstr(R"(tool="a\"\\??")"));
}

TEST(Owners, ComeFromTheCgroupsPath) {
  const std::string id(64, 'a');
  EXPECT_EQ(owner_of_cgroup("/system.slice/ci.service/job"), (Owner{{"unit", "ci.service"}}));
  EXPECT_EQ(owner_of_cgroup("/user.slice/user-7.slice/session-12.scope"),
            (Owner{{"unit", "session.scope"}}));
  EXPECT_EQ(owner_of_cgroup("/system.slice/docker-" + id + ".scope"),
            (Owner{{"unit", "docker.scope"}, {"container", "aaaaaaaaaaaa"}}));
  EXPECT_EQ(owner_of_cgroup("/docker/" + id), (Owner{{"container", "aaaaaaaaaaaa"}}));
  EXPECT_EQ(owner_of_cgroup("/"), Owner());
}

using Pods = ShellTest;

TEST_F(Pods, AreFoundByTheirUidUnderEitherCgroupDriver) {
  run("mkdir -p logs/{ci_runner-7_0a-1b-2c,other_one_0a-1b}");
  const Owner runner = {{"namespace", "ci"}, {"pod", "runner-7"}};
  for (const char* cgroup :
       {"/kubepods/burstable/pod0a-1b-2c/1234", "/kubepods/pod0a-1b-2c",
        "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod0a_1b_2c.slice/cri-1.scope",
        "/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-pod0a_1b_2c.slice"}) {
    EXPECT_EQ(pod_of_cgroup(cgroup, path("logs")), runner) << cgroup;
  }
  EXPECT_EQ(pod_of_cgroup("/kubepods/pod0a/1234", path("logs")), Owner());
  EXPECT_EQ(pod_of_cgroup("/system.slice/pod0a-1b-2c", path("logs")), Owner());
  EXPECT_EQ(pod_of_cgroup("/kubepods/pod0a-1b-2c", path("missing")), Owner());
}

using WindowIndexes = ShellTest;

TEST_F(WindowIndexes, CountOurOwnWindowsAndThoseThatSomeoneElseAddsOrDeletes) {
  const auto stem = [](Nanos start) { return "state/" + window_name(start); };
  run("mkdir state");
  write(stem(2h) + ".db", "12345");
  WindowIndex index(path("state"));
  index.refresh();
  write(stem(3h) + ".db", "123");
  write(stem(3h) + ".folded", "1");
  index.add(3h);
  EXPECT_EQ(index.bytes(), 9);
  // The directory's change time must move on, and a kernel may step it only at each tick.
  run("last=$(stat -c %z state); is_later() { touch state; [ \"$(stat -c %z state)\" != \"$last\" "
      "]; }; wait_until is_later");
  write(stem(1h) + ".db", "12");
  run("rm " + stem(2h) + ".db");
  index.refresh();
  EXPECT_EQ(index.size(), 2);
  EXPECT_EQ(index.oldest(), 1h);
  EXPECT_EQ(index.remove_oldest(), 2);
  EXPECT_EQ(index.remove_oldest(), 4);
  EXPECT_EQ(run("ls state"), "");
}

// Three windows of 6 s, a minute apart from 2030-01-01T00:00:00Z, each of another run.
class StateDirectories : public ProfileTest {
 protected:
  static constexpr Nanos kFirst = 1'893'456'000s;

  StateDirectories() {
    recording_ = "state";
    for (const Nanos start : {kFirst, kFirst + 1min, kFirst + 2min}) {
      Rows rows = example_rows();
      rows.counters.push_back({counter::kStartUnixNs, start.count()});
      state_.write_window(start, std::move(rows));
    }
  }

  StateDirectory state_{path("state")};
};

TEST_F(StateDirectories, AreReportedWholeOrByTime) {
  EXPECT_EQ(summary()["samples"], 1500);
  EXPECT_EQ(summary()["wall_seconds"], 126);
  EXPECT_EQ(phase("parse")["count"], 6);
  EXPECT_EQ(folded().count("cc1plus;phase:parse;main;Parser;read_[k]"), 150);
  EXPECT_EQ(report("summary --since 2030-01-01T00:01:03Z").at(0)["samples"], 1000);
  EXPECT_EQ(report("summary --since 2030-01-01T00:00:30Z --until 2030-01-01T01:01:30+01:00")
                .at(0)["samples"],
            500);
  expect_error("$PP report state --until 1h", 1, "no finished window in that time");
  expect_error("$PP report state --since yesterday", 2, "is not a time");
  expect_error("$PP report state/*00-00-00*.db --since 1h", 1, "give its state directory");
}

TEST_F(StateDirectories, ListOnlyTheirNewestWindowsPastTheMemoryLimitButSumThemAll) {
  const Outcome outcome = attempt("$PP report state processes --max-memory 1k --format json");
  EXPECT_EQ(parse_rows(outcome.out).size(), 2);
  EXPECT_THAT(outcome.err, HasSubstr("the oldest 2 windows are left out"));
  EXPECT_EQ(report("summary --max-memory 1k").at(0)["processes"], 6);
  EXPECT_EQ(run("$PP report state phases --max-memory 1k"), run("$PP report state phases"));
  EXPECT_EQ(report("functions --max-memory 1k").at(0)["self_samples"], 750);
}

TEST_F(StateDirectories, KeepTheTotalsOfPhasesWhenRareStacksAreShortened) {
  const Outcome outcome = attempt("$PP export state --format folded --max-memory 100 >stacks");
  EXPECT_THAT(outcome.err, HasSubstr("1000 samples are shown as [rare stacks]"));
  EXPECT_THAT(read("stacks"), HasSubstr("cc1plus;phase:parse;[rare stacks] 550\n"));
  EXPECT_EQ(run("awk '{ sum += $NF } END { print sum }' stacks"), "1500\n");
}

TEST_F(StateDirectories, MayMixFormatsAndPeriodsAndAFilterMayMatchInOnlyOneWindow) {
  Rows rows = example_rows();
  rows.counters.push_back({counter::kStartUnixNs, (kFirst + 3min).count()});
  rows.counters.front().value *= 2;
  rows.execs.front().tool = "older";
  write_recording(path("state/" + window_name(kFirst + 3min) + ".db"), rows);
  EXPECT_EQ(run("for each in state/*.db; do sqlite3 $each 'PRAGMA user_version'; done | xargs"),
            "2 2 2 1\n");
  EXPECT_EQ(summary()["samples"], 2500);
  // Three windows, each with instances of 1 s and 3 s.
  EXPECT_NEAR(phase("parse", "--tool cc1plus")["stddev_seconds"], std::sqrt(6.0 / 5), 1e-9);
  EXPECT_EQ(report("phases --tool older").at(0)["count"], 2);
  expect_error("$PP report state phases --tool newer", 1, "cc1plus, older");
}

TEST_F(StateDirectories, AnIdleWindowIsSmallAndAnswersSqlAboutItsEmptyTables) {
  state_.write_window(kFirst + 3min,
                      {.facts = {{fact::kRun, "1"}}, .counters = example_rows().counters});
  EXPECT_LE(std::stoi(run("cat state/*00-03-00* | wc -c")), 8192);
  EXPECT_EQ(run("sqlite3 state/*00-03-00*.db 'SELECT count(tool) FROM phases JOIN execs ON "
                "execs.id = exec_id'"),
            "0\n");
  EXPECT_EQ(summary()["samples"], 1500);
}

TEST_F(StateDirectories, ADamagedWindowCostsOnlyItself) {
  const Outcome outcome =
      attempt("truncate -s 3000 state/*00-01-00*.db; $PP report state --format json");
  EXPECT_EQ(parse_rows(outcome.out).at(0)["samples"], 1000);
  EXPECT_THAT(outcome.err, HasSubstr("a window is left out"));
}

TEST_F(StateDirectories, ArePrunedByAgeAndSizeAndNothingElseInThemIsTouched) {
  const std::string list = "ls state | xargs";
  run("touch state/notes.db");
  state_.prune({90s, 1 << 30}, kFirst + 2min);
  EXPECT_EQ(run(list),
            "2030-01-01T00-01-00.000Z.db 2030-01-01T00-01-00.000Z.folded "
            "2030-01-01T00-02-00.000Z.db 2030-01-01T00-02-00.000Z.folded notes.db token\n");
  state_.prune({90s, state_.bytes() - 1}, kFirst + 2min);
  EXPECT_EQ(run(list),
            "2030-01-01T00-02-00.000Z.db 2030-01-01T00-02-00.000Z.folded notes.db token\n");
  EXPECT_EQ(run("stat -c %a state state/token state/2030* | xargs"), "750 640 640 640\n");
}

using Configs = ShellTest;

TEST_F(Configs, TheShippedOneIsGoodWithAndWithoutItsComments) {
  run(R"($PP serve --check --config $SRC/../../systemd/phaseprof.toml
         sed 's/^#\([a-z]\)/\1/' $SRC/../../systemd/phaseprof.toml >all.toml; $PP serve --check --config all.toml)");
}

TEST_F(Configs, EveryFaultHasItsFileAndLine) {
  write("lost.toml", "[[marker]]\nsymbol = 'main'");
  write("typo.toml",
        fmt::format("[[marker]]\nbinary = '{}'\nsymbol = 'otuer'", fixture_path("chain")));
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"\nlisten = 'example.org:80'", "c.toml:2: 'example.org:80' is not an address"},
      {"window = '10ms'", "c.toml:1: a window must last"},
      {"keep_for = 7", "c.toml:1: 'keep_for' has a bad value"},
      {"frequency = 0", "from 1 to 25000"},
      {"lisen = ':1'", "unknown key 'lisen'"},
      {"[markers]\npresets = ['gxx']", "c.toml:2: there is no preset"},
      {"[markers]\nfiles = ['none.toml']", "No such file"},
      {"[markers]\nfiles = ['lost.toml']", "lost.toml:1: 'binary' is missing"},
      {"[markers]\nfiles = ['typo.toml']", "the nearest are outer"},
      {"[owner.variables]\njob = 'CI_JOB'", "c.toml:2: 'job' cannot be a label"},
      {"[owner.variables]\nrepository = '$REPO'", "without $"}};
  for (const auto& [text, message] : cases) {
    write("c.toml", text);
    expect_error("$PP serve --check --config c.toml", 1, message);
  }
}

}  // namespace
}  // namespace phaseprof::test
