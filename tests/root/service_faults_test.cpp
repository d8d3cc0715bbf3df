// `serve` must never be blind or wrong in silence, and must never need a restart.
#include <fmt/format.h>

#include "base/text.h"
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;

constexpr const char* kHelpers = R"script(
    health() { curl -s -o /dev/null -w '%{http_code}' "$url/healthz"; }
    health_is() { [ "$(health)" = "$1" ]; }
    logged() { [ "$(grep -c "$2" service.log)" = "$1" ]; }
    pass_windows() { wait_until metric_reaches windows_total $(($(metric windows_total) + $1)); }
    reload() {
      local before=$(metric 'reloads_total.*applied')
      kill -HUP $service; wait_until metric_reaches 'reloads_total.*applied' $((before + 1))
    }
    in_unit() { mkdir -p $group/$1.service; sh -c 'echo $$ >$0/cgroup.procs; exec "$@"' $group/$1.service "${@:2}"; }
)script";

class ServiceFaults : public ProfileTest {
 protected:
  ServiceFaults() {
    recording_ = "state";
    write("service.toml", "[markers]\ndefault_presets = false\n");
  }

  std::string serve(const std::string& script) const { return run(kHelpers + script); }

  void mark_outer() const {
    write("service.toml", read("service.toml") + "files = ['own.toml']\n");
    run(R"(cp $FIX/chain marked; printf '[[marker]]\nbinary = "./marked"\nsymbol = "outer"\n' >own.toml)");
  }

  // Runs the script with a state directory of 8 MiB that holds 12 old windows and has no space
  // left. `before_filling` may change the directory first.
  std::string serve_on_full_disk(const std::string& before_filling,
                                 const std::string& script) const {
    write("inside", fmt::format(R"script(. $SRC/../support/prelude.sh; {}
        mkdir state; mount -t tmpfs -o size=8m none state
        make_group; start_service; stop_service; mv state/*.db model.db; rm state/*.folded
        for minutes in $(seq 12); do
          old[minutes]=state/$(date -u -d "$minutes minutes ago" +%Y-%m-%dT%H-%M-%S.000Z).db
          cp model.db ${{old[minutes]}}
        done
        old_left() {{ for file in "${{old[@]}}"; do [ ! -e $file ] || echo; done | wc -l; }}
        {}
        cat /dev/zero >state/filler 2>/dev/null || true
        start_service --window 1s
        {})script",
                                kHelpers, before_filling, script));
    return run("unshare -m bash inside");
  }

  // Four kinds of work, each in a cgroup of its own, go on while `disturbance` runs. The CPU that
  // the metrics and the merged windows give each must be what the kernel charged to its cgroup.
  void expect_cpu_to_match_the_cgroups(const std::string& disturbance) const {
    const std::string text = serve(R"script(make_group
        trap 'echo 1 >$group/cgroup.kill; wait_until find $group -depth -type d -delete' EXIT
        used() { awk '$1 == "usage_usec" { print $2 / 1e6 }' $group/$1.service/cpu.stat; }
        in_unit asleep sleep 1000 & wait_until pgrep -x --cgroup /${group##*/}/asleep.service sleep >/dev/null
        start_service --window 1s
        in_unit running $FIX/chain 1000000 &
        in_unit starting bash -c 'until [ -e stop ]; do $FIX/berry 20; sleep 0.02; done' & starting=$!
        in_unit waking bash -c 'until [ -e stop ]; do $FIX/apple 150 sleep 0.4; done' & waking=$!
        )script" + disturbance + R"script(
        touch stop; wait $starting $waking; echo 1 >$group/running.service/cgroup.kill
        wait_until metric_reaches 'tool_runs_total.*"chain"' 1; pass_windows 2
        for unit in asleep running starting waking; do
          echo $unit $(used $unit) $(metric "tool_cpu_seconds_total.*$unit.service")
        done
        stop_service)script");
    std::map<std::string, double> in_windows;
    for (const Row& row : report("processes")) {
      in_windows[row.text("owner")] += row.is_null("cpu_seconds") ? 0 : row["cpu_seconds"];
    }
    ASSERT_EQ(split(text, '\n').size(), 4);
    for (const std::string_view line : split(text, '\n')) {
      SCOPED_TRACE(line);
      const std::vector<std::string_view> words = split(line, ' ');
      const double kernel = std::stod(std::string(words.at(1)));
      // A process's exit goes on for a little while after the last event that we get of it.
      const double tolerance = (is_in_guest() ? 0.25 : 0.05) * kernel + 0.02;
      EXPECT_NEAR(std::stod(std::string(words.at(2))), kernel, tolerance);
      EXPECT_NEAR(in_windows[fmt::format("unit={}.service", words.at(0))], kernel, tolerance);
    }
  }
};

TEST_F(ServiceFaults, ACgroupThatIsRemovedAndMadeAgainIsFollowedAndItsAbsenceIsReported) {
  const std::string log = serve(R"(make_group; start_service --window 1s
      for round in 1 2; do
        [ $(metric target_present) = 1 ]; health_is 200
        wait_until rmdir $group/build.service $group; wait_until health_is 503; [ $(metric target_present) = 0 ]
        pass_windows 2; mkdir -p $group/build.service; wait_until health_is 200
        in_group $FIX/chain 1; wait_until metric_reaches 'tool_runs_total.*chain' $round
      done
      stop_service; cat service.log)");
  EXPECT_THAT(log, MatchesRegex("[^\n]*listening[^\n]*\n"
                                "([^\n]*warning: cgroup [^\n]* does not exist[^\n]*\n"
                                "[^\n]* exists now[^\n]*\n){2}"));
}

TEST_F(ServiceFaults, WorkInACgroupThatWasMadeAgainUnseenIsAdopted) {
  serve(R"(make_group; start_service; kill -STOP $service
      rmdir $group/build.service $group; mkdir -p $group/build.service
      in_group $FIX/chain 1000000 & wait_until grep -q . $group/build.service/cgroup.procs
      kill -CONT $service; wait_until metric_reaches 'tool_cpu_seconds_total.*chain' 0.3
      logged 1 'was made again'; stop_service)");
}

TEST_F(ServiceFaults, ItMayStartBeforeItsCgroupAndItsParentsExistAndNoticesThemAtOnce) {
  const std::string text = serve(R"(make_group; top=$group; group=$top/build.service
      rmdir $group $top; $PP serve --check --config service.toml --cgroup ${top##*/}/build.service 2>&1
      start_service; health_is 503; [ $(metric target_present) = 0 ]; reload; logged 1 'does not exist'
      for round in $(seq 10); do
        wait_until logged $round 'does not exist'
        began=${EPOCHREALTIME/./}; mkdir -p $group; wait_until logged $round 'exists now'
        echo $((${EPOCHREALTIME/./} - began)) >>delays
        [ $round = 10 ] || rmdir $group $top
      done
      $PP serve --check --config service.toml --cgroup $group 2>&1
      group=$top; in_group $FIX/chain 1; wait_until metric_reaches 'tool_runs_total.*chain' 1; stop_service)");
  EXPECT_THAT(text, MatchesRegex("[^\n]*warning: cgroup [^\n]* does not exist[^\n]*\n[^\n]*\n"
                                 "phaseprof: the config is good\n"));
  // The heartbeat alone would take nearly a second each time.
  EXPECT_TRUE(is_in_guest() || std::stoi(run("sort -n delays | sed -n 5p")) < 300'000);
}

TEST_F(ServiceFaults, CpuMatchesEachCgroupAcrossTheEdgesOfWindows) {
  expect_cpu_to_match_the_cgroups("pass_windows 4");
}

TEST_F(ServiceFaults, CpuMatchesEachCgroupAcrossReloads) {
  expect_cpu_to_match_the_cgroups("for round in 1 2 3; do pass_windows 2; reload; done");
}

TEST_F(ServiceFaults, MarkersWorkAfterEachOfManyReloads) {
  mark_outer();
  serve(R"(make_group; start_service --window 1s
      for round in 1 2 3; do
        reload; reload; pass_windows 1; in_group ./marked 1
        wait_until metric_reaches 'phase_duration_seconds_count.*outer' $round
      done
      stop_service; logged 0 warning)");
  EXPECT_EQ(phase("outer")["count"], 3);
}

TEST_F(ServiceFaults, ANewPipelineTakesOverLongBeforeIdsWrap) {
  const std::string text = serve(R"(make_group; PHASEPROF_RENEWAL_ID=300 start_service --window 1s
      runs=0
      renewed() {
        in_group sh -c 'for i in $(seq 20); do $FIX/berry 2; done'; runs=$((runs + 20))
        metric_reaches 'pipeline_restarts_total.*renewal' 3
      }
      wait_until renewed; pass_windows 3; health_is 200; [ $(metric 'pipeline_restarts_total.*failure') = 0 ]
      echo $runs $(metric 'tool_runs_total.*berry'); stop_service
      $PP report state 2>&1 >/dev/null | (! grep .))");
  const double runs = std::stod(text);
  // Those that begin and end while one pipeline gives way to the next are missed.
  EXPECT_NEAR(std::stod(text.substr(text.find(' '))), runs, runs * 0.1);
  EXPECT_THAT(read("service.log"), HasSubstr("so that its ids cannot run out"));
}

TEST_F(ServiceFaults, WhenAThreadFailsItSaysSoAndRecordsAgainAsSoonAsItCan) {
  // With no descriptors to be had, a thread fails, and no new pipeline can be built either.
  const std::string log = serve(R"(make_group; start_service --window 1s; pass_windows 1
      prlimit --pid $service --nofile=3:; wait_until grep -q 'will be tried again' service.log
      prlimit --pid $service --nofile=$(ulimit -Hn):; wait_until grep -q 'has started again' service.log
      health_is 200; [ $(metric 'pipeline_restarts_total.*failure') = 1 ]
      in_group $FIX/chain 300; wait_until metric_reaches 'tool_runs_total.*chain' 1; stop_service; cat service.log)");
  EXPECT_THAT(log, ContainsRegex("recording failed: [^\n]*Too many open files"));
  EXPECT_EQ(report("processes --tool chain").size(), 1);
}

TEST_F(ServiceFaults, AWindowLostToAKillIsCountedAndLoggedOnceAtTheNextStart) {
  const std::string log = serve(R"(make_group; start_service --window 1s; pass_windows 1
      [ $(metric 'windows_total.*lost') = 0 ]; kill -KILL $service; wait $service || true
      start_service; [ $(metric 'windows_total.*lost') = 1 ]; cat service.log; stop_service
      start_service; [ $(metric 'windows_total.*lost') = 0 ]; logged 0 lost; stop_service)");
  EXPECT_THAT(log,
              ContainsRegex(
                  "the window that began at 2[-0-9T.]*Z was lost, because the service was killed"));
}

TEST_F(ServiceFaults, OnAFullDiskTheOldestWindowsMakeRoomForTheNewest) {
  const std::string log = serve_on_full_disk("", R"(pass_windows 3
      [ $(metric 'windows_total.*failed') = 0 ]; metric_reaches windows_evicted_total 3; stop_service
      [ ! -e ${old[12]} ]; [ -e ${old[1]} ]; logged 1 'the disk is full'; cat service.log)");
  EXPECT_THAT(log, Not(HasSubstr("being lost")));
}

TEST_F(ServiceFaults, HistoryIsKeptWhenDeletingItFreesNothing) {
  // A second link holds each window's space, as a snapshot would.
  const std::string text = serve_on_full_disk("mkdir state/held; ln state/*.db state/held", R"(
      wait_until metric_reaches 'windows_total.*failed' 5; echo $(old_left) $(metric windows_evicted_total)
      rm state/filler; wait_until grep -q 'written again' service.log; stop_service)");
  EXPECT_THAT(text, testing::AnyOf("9 3\n", "8 4\n"));
}

TEST_F(ServiceFaults, HundredsOfSlowClientsStopNeitherHealthChecksNorScrapes) {
  serve(R"(make_group; start_service; trap '' PIPE
      for request in 'GET /metrics HTTP/1.1\r\nSlow: ' 'POST /metrics HTTP/1.1\r\nContent-Length: 9999\r\n\r\n' \
                     'GET /metrics HTTP/1.1\r\n\r\n'; do
        for i in $(seq 300); do exec {slow}<>/dev/tcp/127.0.0.1/${url##*:}; printf "$request" >&$slow; done
        curl -sf --max-time )" +
        std::string(is_in_guest() ? "60" : "4") + R"( -o health $url/healthz -o scrape $url/metrics
        grep -q ok health; grep -q build_info scrape; rm health scrape
      done
      stop_service)");
}

TEST_F(ServiceFaults, TestProgramsThatRanOnceLeaveRoomForBuildTools) {
  write("service.toml", read("service.toml") + "[metrics]\nmax_series = 1000\n");
  serve(R"(make_group; start_service --window 1s; cp $FIX/chain program
      for i in $(seq 100); do ln program suite_${i}_test; ln program build_script_$i; done; ln program ld.gold; ln program ninja
      in_group sh -c 'for each in ./suite_* ./build_script_*; do $each 0; done'
      wait_until metric_reaches 'tool_runs_total.*tool="other"' 180
      in_group ./ld.gold 0; in_group ./ninja 0
      wait_until metric_reaches 'tool_runs_total.*(ld.gold|ninja)' 2; stop_service)");
}

}  // namespace
}  // namespace phaseprof::test
