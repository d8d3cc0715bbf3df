// `serve`, on a cgroup of the test's own.
#include "base/text.h"
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class Service : public ProfileTest {
 protected:
  Service() {
    recording_ = "state";
    write("service.toml", "[markers]\ndefault_presets = false\n");
  }

  std::vector<double> numbers(const std::string& script) const {
    std::vector<double> values;
    const std::string text = run(script);
    for (const std::string_view line : split(text, '\n')) {
      values.push_back(std::stod(std::string(line)));
    }
    return values;
  }
};

TEST_F(Service, OverThreeWindowsCountersAndMergedWindowsEachMatchTheCgroup) {
  write("service.toml", "");
  const std::vector<double> seconds = numbers(R"(make_group; start_service --window 1s
      in_group sh -c '$FIX/chain 3500 & for i in 1 2 3 4 5 6 7 8; do gcc -O2 -c $SRC/places.c; done; wait; $FIX/apple 1'
      wait_until metric_reaches 'tool_runs_total.*apple' 1; wait_until metric_reaches 'tool_runs_total.*"(da)?sh"' 1
      awk '$1 == "usage_usec" { print $2 / 1e6 }' $group/cpu.stat
      metric tool_cpu_seconds_total; metric phase_cpu_seconds_total; metric 'phase_duration_seconds_count.*"parse"'
      stop_service; grep -l '^chain;' state/*.folded | wc -l)");
  EXPECT_NEAR(seconds.at(1) / seconds.at(0), 1, 0.05);
  EXPECT_NEAR(seconds.at(2) / seconds.at(0), 1, 0.05);
  EXPECT_EQ(seconds.at(3), 8);
  EXPECT_GE(seconds.at(4), 3);
  EXPECT_NEAR(summary()["cpu_seconds"] / seconds.at(0), 1, 0.05);
  EXPECT_EQ(report("processes --tool chain").size(), 1);
  EXPECT_EQ(phase("parse")["count"], 8);
  EXPECT_EQ(parse_folded(run("cat state/*.folded")).count("*"), summary()["samples"]);
  expect_all("*;inner*", "chain;_start;*;main;outer;middle;inner*", 300);
  expect_samples("*;inner*", 3.5);
  expect_nothing_lost();
}

TEST_F(Service, CountersAdvanceWhileAProcessThatWasAlreadyThereRuns) {
  run(R"(make_group; in_group $FIX/chain 1000000 & wait_until grep -q . $group/build.service/cgroup.procs
         start_service; wait_until metric_reaches 'tool_cpu_seconds_total.*chain' 0.5
         [ $(metric 'tool_runs_total.*chain') = 0 ]; stop_service)");
  expect_all("*;inner*", "chain;_start;*");
}

// The drain thread's timeout is the fourth argument of the call that it sleeps in. Without being
// woken, it would find the program so long after its end that it would go on dozing.
TEST_F(Service, AnIdleServiceDozesUntilAProgramStartsAndThenMissesNothing) {
  write("service.toml", "");
  run(R"script(make_group; start_service --window 10m
      drain=$(dirname $(grep -lx drain /proc/$service/task/*/comm))
      sleeps() { read -r _ _ _ _ timeout _ <$drain/syscall && [ -n "$timeout" ] && (($1)); }
      wait_until sleeps 'timeout > 3000'; in_group $FIX/apple 1
      wait_until sleeps 'timeout > 0 && timeout < 1000'
      wait_until sleeps 'timeout > 3000'; curl -sf $url/healthz; in_group gcc -O2 -c $SRC/places.c
      wait_until sleeps 'timeout > 3000'; in_group $FIX/chain 1000; stop_service)script");
  EXPECT_EQ(phase("parse").text("endings"), "returned=1");
  expect_samples("*;inner*", 1);
  expect_nothing_lost();
}

TEST_F(Service, OwnersAreTheUnitAndTheListedVariablesAndNothingElseIsKept) {
  write("service.toml",
        read("service.toml") + "[owner.variables]\nrepository = 'REPO'\npipeline = 'PIPE'");
  const std::string scrape = run(R"(make_group
      in_group env REPO=old $FIX/berry 1000000 & wait_until pgrep --cgroup /${group##*/}/build.service berry >/dev/null
      start_service
      in_group env LONG=$(printf 'x%.0s' {1..122})REPO=wrong REPOSITORY=wrong SECRET=hunter2 REPO=team/a \
        sh -c 'PIPE=night $FIX/apple 0 true hunter2'
      wait_until metric_reaches 'tool_runs_total.*true' 1; wait_until metric_reaches 'tool_cpu.*berry' 0.01
      curl -sf $url/metrics | tee scrape; stop_service; ! grep -r 'hunter2\|wrong' state scrape)");
  EXPECT_THAT(
      scrape,
      HasSubstr(
          R"(tool_runs_total{outcome="replaced",pipeline="night",repository="team/a",tool="apple",unit="build.service"} 1)"));
  EXPECT_THAT(
      scrape,
      HasSubstr(R"(tool_cpu_seconds_total{repository="old",tool="berry",unit="build.service"})"));
  EXPECT_EQ(report("processes --tool true").at(0).text("owner"),
            "pipeline=night repository=team/a unit=build.service");
}

TEST_F(Service, StepsAreKeptAndCountedAndTheirCommandLinesOnlyIfConfigured) {
  write("Makefile", "all:\n\t$(FIX)/chain 1500 true not-for-keeping >made\n");
  const std::string build = R"(make_group; start_service --window 1s; in_group make -s
      wait_until metric_reaches 'step_duration_seconds_count.cache="none",kind="other",tool="chain"' 1; stop_service)";
  run(build + "; ! grep -r not-for-keeping state");
  const Row step = report("steps").at(0);
  EXPECT_EQ(step.text("name"), "made");
  EXPECT_GE(step["cpu_seconds"], 1.5);
  if (!is_in_guest()) {
    EXPECT_LT(step["cpu_seconds"], 1.6);
  }
  expect_samples("chain;*", 1.5);
  EXPECT_EQ(folded("--step made").count("chain;*"), folded().count("chain;*"));
  write("service.toml", "command_lines = true\nbusy_intervals = true\n" + read("service.toml"));
  run("rm -r state; " + build);
  EXPECT_THAT(report("steps").at(0).text("command"), HasSubstr("not-for-keeping"));
  const Row mean = report("utilization --windows 1h").at(0);
  const double cores = std::stod(run(R"(windows=(state/*.db); sqlite3 ${windows[0]} \
      "SELECT value FROM counters WHERE name IN ('level.usable_cpus', 'cpus') ORDER BY name DESC")"));
  EXPECT_NEAR(mean["minimum"] * cores * summary()["wall_seconds"] / summary()["cpu_seconds"], 1,
              is_in_guest() ? 0.5 : 0.1);
}

TEST_F(Service, EverythingButMetricsAndHealthNeedsTheToken) {
  EXPECT_EQ(run(R"script(make_group; start_service; first=$token
      code() { curl -s -o /dev/null -w '%{http_code} ' "${@:2}" "$url$1"; }
      code /metrics; code /healthz; code /; code /nothing; code '/debug/pprof/profile?seconds=1'
      code /metrics/../debug/pprof/profile --path-as-is; code / -H "Authorization: Bearer ${token}x"; echo
      code / -H "Authorization: Bearer $token"; code /nothing -u "any:$token"; code '/debug/pprof/profile?seconds=301' -u ":$token"
      code /metrics -X POST; code /metrics -H "Large: $(printf 'x%.0s' {1..9000})" || true; echo
      stop_service; printf '[metrics]\ntoken = true' >>service.toml; start_service; [ $token = $first ]
      code /metrics; code /healthz; code /metrics -u ":$token")script"),
            "200 200 401 401 401 401 401 \n200 404 400 405 400 \n401 200 200 ");
}

TEST_F(Service, ClientsThatSayNothingStallNeitherSamplingNorScrapes) {
  run(R"(make_group; start_service
         for i in $(seq 40); do exec {idle}<>/dev/tcp/127.0.0.1/${url##*:}; printf 'GET /met' >&$idle; done
         in_group $FIX/chain 500; wait_until metric_reaches 'tool_runs_total.*chain' 1; stop_service)");
  expect_all("*;inner*", "chain;_start;*", 30);
  expect_nothing_lost();
}

TEST_F(Service, AReloadAddsAMarkerAndABadConfigKeepsTheOld) {
  const std::string log = run(R"(make_group; start_service
      in_group $FIX/chain 1; wait_until metric_reaches 'tool_runs_total.*chain' 1
      printf '[[marker]]\nbinary = "%s"\nsymbol = "outer"\n' $FIX/chain >own.toml; echo 'files = ["own.toml"]' >>service.toml
      kill -HUP $service; wait_until metric_reaches 'reloads_total.*applied' 1
      echo 'nonsense' >>service.toml; kill -HUP $service; wait_until metric_reaches 'reloads_total.*refused' 1
      in_group $FIX/chain 1; wait_until metric_reaches 'phase_duration_seconds_count.*outer' 1
      [ $(metric 'tool_runs_total.*chain') = 2 ]; stop_service; cat service.log)");
  EXPECT_THAT(log, ContainsRegex("the old config stays: service.toml:4"));
  EXPECT_EQ(report("processes --tool chain").size(), 2);
}

TEST_F(Service, AToolchainThatComesLaterIsProbedAndOneThatLacksAMarkerIsReported) {
  write("service.toml", "");
  run(R"(make_group; start_service; mkdir later; cp $(gcc -print-prog-name=cc1) later; cp $FIX/chain later/lto1
         compile() { in_group gcc -B later -c $SRC/chain.c; metric_reaches 'phase_duration_seconds_count.*"parse"' 1; }
         wait_until compile
         lacks() { in_group later/lto1 100; metric_reaches 'marker_unmatched_runs_total.marker="partition",preset="gcc",tool="lto1"' 1; }
         wait_until lacks; [ $(metric 'marker_unmatched_runs_total.*cc1') = 0 ]; stop_service)");
}

TEST_F(Service, OneUsersProgramsCannotTakeAllTheProbes) {
  run(R"(make_group; start_service; chmod 755 state/..
         for i in $(seq 80); do cp $FIX/annotated-gcc greedy$i; done; cp $FIX/annotated-gcc modest
         # Each waits on a full pipe, and so lives to be seen.
         hold() { (head -c 65536 /dev/zero; in_group setpriv --reuid $1 ./$2) | sleep 1000 & }
         for i in $(seq 80); do hold 65533 greedy$i; done
         wait_until grep -q 'more probes than are left' service.log
         hold 65534 modest; wait_until is_guarded modest
         probed() { in_group setpriv --reuid 65534 ./modest >/dev/null; metric_reaches 'phase_duration_seconds_count.*modest' 1; }
         wait_until probed)");
}

TEST_F(Service, ATakenPortOrStateDirectoryGetsAClearMessage) {
  // The first service is waited for, or it might still hold the directory when the next one starts.
  const auto second = [](const std::string& flags) {
    return "make_group; start_service; $PP serve --config service.toml --cgroup $group " + flags +
           " || status=$?; stop_service; exit ${status:-0}";
  };
  expect_error(second("--state-dir other --listen ${url#http://}"), 1, "Address already in use");
  expect_error(second("--state-dir state --listen 127.0.0.1:0"), 1, "another phaseprof is using");
}

TEST_F(Service, AFullDiskLeavesMetricsRunningAndWindowsComeBack) {
  write("inside", R"(. $SRC/../support/prelude.sh; mkdir state; mount -t tmpfs -o size=4m none state
      make_group; start_service --window 1s; cat /dev/zero >state/filler 2>/dev/null || true
      wait_until metric_reaches 'windows_total.*failed' 2
      in_group $FIX/chain 10; wait_until metric_reaches 'tool_runs_total.*chain' 1
      rm state/filler; wait_until grep -q 'written again' service.log; stop_service
      $PP report state >/dev/null; cat service.log)");
  EXPECT_THAT(run("unshare -m bash inside 2>&1"),
              testing::MatchesRegex("[^\n]*listening[^\n]*\n[^\n]*metrics go on: [^\n]*No space "
                                    "left on device; free[^\n]*\n[^\n]*again\n"));
}

using PeerService = Service;

TEST_F(PeerService, GosPprofReadsTheLiveEndpointAcrossWindowsWithItsLabels) {
  write("service.toml", "frequency = 999\n" + read("service.toml") + "files = ['own.toml']");
  // Each line of `usage` has a reading of the cgroup's CPU time, between two readings of the clock.
  const std::string text =
      run(R"script(printf '[[marker]]\nbinary = "%s"\nsymbol = "outer"\n' $FIX/chain >own.toml
      make_group; start_service --window 2s; in_group $FIX/chain 1000000 &
      note_usage() { before=$EPOCHREALTIME; read -r _ used <$group/cpu.stat; echo $before $used $EPOCHREALTIME >>usage; }
      note_usage; while sleep 0.01; do note_usage; done & noting=$!
      PPROF_TMPDIR=$PWD go tool pprof -seconds 3 -tags "http://any:$token@${url#http://}/debug/pprof/profile"
      kill $noting; wait $noting || true; note_usage
      go tool pprof -top -sample_index samples ./*.pb.gz | tee top)script");
  for (const std::string label : {"phase: [^\n]*\n[^\n]*: outer", "tool: [^\n]*\n[^\n]*: chain",
                                  "unit: [^\n]*\n[^\n]*: build.service"}) {
    EXPECT_THAT(text, ContainsRegex(label));
  }
  EXPECT_THAT(text, HasSubstr("Duration: 3s,"));
  // The readings just inside the profile's three seconds give the least CPU time that it can cover,
  // and those just outside give the most.
  const std::vector<double> found = numbers(R"script(
      sed -n 's/.*Total samples = \([0-9]*\).*/\1/p' top
      start=$(date +%s.%N -d "$(TZ=UTC go tool pprof -raw ./*.pb.gz | sed -n 's/^Time: \(.*\) UTC$/\1/p')")
      awk -v start=$start '$3 <= start { outer_from = $2 }
          $1 >= start && inner_from == "" { inner_from = $2 }
          $3 <= start + 3 { inner_to = $2 }
          $1 >= start + 3 && outer_to == "" { outer_to = $2 }
          END { print (inner_to - inner_from) / 1e6; print (outer_to - outer_from) / 1e6 }' usage)script");
  const double sampled_seconds = found.at(0) / 999;
  EXPECT_GT(found.at(1), 0);
  EXPECT_GT(sampled_seconds, is_in_guest() ? 0.1 * found.at(1) : 0.96 * found.at(1) - 0.1);
  EXPECT_LT(sampled_seconds, 1.04 * found.at(2) + 0.1);
  EXPECT_THAT(text, ContainsRegex("% +inner"));
}

TEST_F(PeerService, PrometheusScrapesARealBuildAndEveryDashboardQueryHasData) {
  write("service.toml", "");
  // In a network of its own, so that the shipped config works as it is.
  write("inside",
        R"script(. $SRC/../support/prelude.sh; ip link set lo up; shipped=$SRC/../../exporters
      make_group; start_service --listen 127.0.0.1:19464 --window 1s
      cp $shipped/prometheus/alerts.yml .; sed -E 's/(scrape_interval:).*/\1 1s/' $shipped/prometheus/scrape.yml >scrape.yml
      grep -q 'scrape_interval: 1s' scrape.yml
      prometheus --config.file scrape.yml --storage.tsdb.path series --web.listen-address 127.0.0.1:9090 2>prometheus.log &
      has_data() {
        curl -s 127.0.0.1:9090/api/v1/query --data-urlencode "query=$1" | jq -e 'any(.data.result[]; .value[1] != "NaN")' >/dev/null
      }
      for round in 1 2 3; do
        in_group make -sf <(printf 'all:\n\tCCACHE_DIR=$(PWD)/cache ccache g++ -O2 -c $(SRC)/exits.cpp\n\tg++ exits.o')
        wait_until has_data "sum(phaseprof_builds_total) >= $round"
        wait_until has_data "sum(phaseprof_step_duration_seconds_count{kind='link'}) >= $round"
      done
      curl -sf $url/metrics | promtool check metrics
      jq -r '.. | .expr? // empty | gsub("\n"; " ")' $shipped/grafana/dashboard.json |
        sed 's/\$owner/unit/g; s/\$instance/.*/g; s/\$tool/.*/g; s/\$__rate_interval/5m/g; s/\$__range/5m/g' >queries
      while read -r query; do has_data "$query" || echo "empty: $query"; done <queries
      [ $(wc -l <queries) -ge 20 ])script");
  EXPECT_EQ(run("unshare -n bash inside"), "");
}

}  // namespace
}  // namespace phaseprof::test
