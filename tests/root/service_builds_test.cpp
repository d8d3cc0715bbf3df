// The builds that the service finds, keeps and compares.
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class ServiceBuilds : public ProfileTest {
 protected:
  ServiceBuilds() {
    recording_ = "state";
    write("service.toml", R"([markers]
        default_presets = false
        [owner.variables]
        repository = "REPO"
        [owner.details]
        job_id = "JOB_ID"
        commit = "COMMIT"
        [builds]
        job = "job_id"
        job_gap = "1h"
        json_lines = true
        )");
    // The build waits in its second step until the file `go` exists.
    write("hold.sh", ": >.held; until [ -e go ]; do sleep 0.05; done; cat first");
    write("held.mk", R"(last: middle
	$(FIX)/chain 20 cat middle >last
middle: first
	$(FIX)/chain 20 sh hold.sh >middle
first:
	$(FIX)/chain 20 echo 1 >first
)");
  }

  Row only_build(const std::string& flags = "") const {
    const std::vector<Row> builds = report("builds " + flags);
    EXPECT_EQ(builds.size(), 1);
    return builds.at(0);
  }

  std::string step_names(const std::string& flags) const {
    return run("$PP report " + flags +
               " steps --sort name --format json | jq -r '.[].name' | xargs");
  }
};

class PeerServiceBuilds : public ServiceBuilds {
 protected:
  void use_presets() const {
    const std::string config = read("service.toml");
    write("service.toml", "frequency = 499\n" + config.substr(config.find("[owner.v")));
  }
};

TEST_F(PeerServiceBuilds, ThreeUsersBuildsAtOnceEachAgreeWithARecordingOfTheSameRun) {
  write("Makefile", R"(app: a.o b.o
	gcc -shared a.o b.o -o app
a.o: made.h
	gcc -fPIC -O2 -include made.h -c $(SRC)/places.c -o a.o
b.o:
	gcc -fPIC -c -x c /dev/null -o b.o
made.h:
	$(FIX)/chain $(WORK) echo '#define MADE 1' >made.h
)");
  run(R"(make_group; start_service --window 1s; cp $FIX/chain $SRC/{places.c,burn.h} .; work=900
      for user in daemon bin nobody; do
        mkdir $user; cp Makefile $user; chown $user $user
        in_group $PP record -q --no-presets -o $user.db -- setpriv --reuid $user --regid 1 --clear-groups \
          make -s -j2 -C $user FIX=$PWD SRC=$PWD WORK=$((work += 300)) & builds+=($!)
      done
      for build in ${builds[@]}; do wait $build; done
      wait_until metric_reaches 'builds_total.*driver="make",outcome="success"' 3; stop_service)");
  ASSERT_EQ(report("builds").size(), 3);
  for (const std::string user : {"daemon", "bin", "nobody"}) {
    SCOPED_TRACE(user);
    recording_ = user + ".db";
    const Row recorded = summary();
    recording_ = "state";
    const Row listed = only_build("--owner user=" + user);
    const std::string chosen = "--build " + listed.text("id");
    const Row kept = report("summary " + chosen).at(0);
    EXPECT_EQ(listed.text("directory"), path(user));
    EXPECT_EQ(listed["exit_status"], 0);
    EXPECT_EQ(step_names("state " + chosen), "a.o app b.o made.h\n");
    EXPECT_EQ(step_names(user + ".db"), "a.o app b.o made.h\n");
    EXPECT_NEAR(listed["cpu_seconds"] / recorded["cpu_seconds"], 1, 0.02);
    EXPECT_NEAR(kept["cpu_seconds"] / recorded["cpu_seconds"], 1, 0.02);
    EXPECT_NEAR(kept["chain_seconds"] / recorded["chain_seconds"], 1, 0.01);
    EXPECT_EQ(kept.text("bound"), recorded.text("bound"));
    EXPECT_EQ(listed.text("bound"), recorded.text("bound"));
    EXPECT_EQ(
        run("$PP report state --format json " + chosen + " | jq -c '[.chain, .chain_inferred]'"),
        "[[\"made.h\",\"a.o\",\"app\"],false]\n");
    EXPECT_EQ(run("$PP report state --format json " + chosen +
                  " | jq '[.neighbours[].name | select(startswith(\"make in\"))] | length'"),
              "2\n");
  }
}

TEST_F(ServiceBuilds, AJobsScriptsAreOneBuildAndItsDetailsStayOutOfTheMetrics) {
  const std::string scrape = run(R"(make_group; start_service --window 1s; touch go
      job() { in_group env REPO=team/app JOB_ID=$1 COMMIT=c0ffee "${@:2}"; }
      job 4711 make -sf held.mk first; job 4712 make -Bsf held.mk middle
      wait_until metric_reaches windows_total 2
      job 4711 sh -c 'env -i $(command -v make) -sf held.mk FIX=$FIX; exit 3' || true; job 4711 true
      wait_until metric_reaches 'tool_runs_total.*tool="true"' 1; curl -sf $url/metrics; stop_service)");
  EXPECT_THAT(scrape, HasSubstr(R"(repository="team/app")"));
  EXPECT_THAT(scrape, Not(ContainsRegex("job_id|c0ffee")));
  EXPECT_EQ(report("builds").size(), 2);
  const Row job = only_build("--owner job_id=4711");
  EXPECT_EQ(job.text("owner"), "commit=c0ffee job_id=4711 repository=team/app unit=build.service");
  EXPECT_EQ(job["exit_status"], 3);
  EXPECT_EQ(step_names("state --build last --owner job_id=4711"), "first last\n");
  EXPECT_EQ(step_names("state --build last"), "first middle\n");
  EXPECT_EQ(step_names("state --owner 'job_id=*2'"), "first middle\n");
  expect_error("$PP report state --owner job_id=9", 1, "has no owner 'job_id=9'");
  expect_error("$PP report state --build last --owner job_id=9", 1, "there is no such build");
  expect_error("$PP report state --build ../../x", 1, "there is no build '../../x'");
  expect_error("$PP diff state state", 1, "its windows are not builds");
  EXPECT_THAT(run("$PP diff state --build last --build " + job.text("id")), HasSubstr("CPU"));
  EXPECT_THAT(run("$PP report state --format markdown --build " + job.text("id")),
              ContainsRegex("### The build failed after .*\\| `first` \\|"));

  run("$PP export state --format db -o job.db --build " + job.text("id"));
  EXPECT_EQ(run("$PP report job.db --format json"),
            run("$PP report state --format json --build " + job.text("id")));
  EXPECT_EQ(run("$PP export job.db --format folded"),
            run("$PP export state --format folded --build " + job.text("id")));
  EXPECT_EQ(run("grep -c 4712 state/builds/*/builds.jsonl; sqlite3 job.db \"SELECT count(*) FROM "
                "execs WHERE owner LIKE '%4712%'\""),
            "1\n0\n");
}

TEST_F(ServiceBuilds, ABuildStaysOneAcrossAReloadAndAStopOrACrashCutsIt) {
  const std::string begin = R"(rm -rf state first middle last .held go; make_group
      start_service --window 1s; in_group make -sf held.mk & build=$!
      wait_until test -e .held; wait_until metric_reaches step_duration_seconds_count 1
      windows=$(metric windows_total); wait_until metric_reaches windows_total $((windows + 1)); )";
  run(begin + R"(kill -HUP $service; wait_until grep -q reloaded service.log
      wait_until metric_reaches windows_total $((windows + 3))
      touch go; wait $build; wait_until metric_reaches builds_total 1; stop_service)");
  EXPECT_EQ(only_build()["exit_status"], 0);
  EXPECT_THAT(step_names("state --build last"), ContainsRegex("^first .*last"));
  EXPECT_THAT(run("$PP report state --build last"),
              testing::AllOf(HasSubstr("was reloaded during this build"), Not(HasSubstr("is cut")),
                             HasSubstr("wrote earlier were not watched")));

  run(begin + "stop_service; touch go; wait $build");
  EXPECT_TRUE(only_build().is_null("exit_status"));
  EXPECT_THAT(run("$PP report state --build last"), HasSubstr("cut: the service was stopped"));

  run(begin + R"(kill -KILL $service; wait $service || true
      start_service --window 1s; wait_until metric_reaches 'windows_total.*written' 1
      touch go; wait $build
      wait_until metric_reaches 'builds_total.*success' 1; stop_service)");
  const std::vector<Row> parts = report("builds");
  ASSERT_EQ(parts.size(), 2);
  EXPECT_THAT(run("$PP report state --build " + parts[1].text("id")),
              testing::AllOf(HasSubstr("cut: the service was killed"), HasSubstr("first")));
  EXPECT_THAT(run("$PP report state --build last"), HasSubstr("cut: its start came before"));
}

// The first release's service wrote that directory, during a build of three steps.
TEST_F(ServiceBuilds, AStateDirectoryOfTheFirstReleaseIsCarriedOn) {
  write("service.toml", "keep_for = '3600d'\n" + read("service.toml"));
  run(R"(earlier=$SRC/../recordings/state-1; cp -r $earlier state; printf '%064d\n' 7 >state/token
      make_group; start_service --window 1s; in_group make -sf held.mk first
      wait_until metric_reaches builds_total 1
      curl -sf -u any:$(printf %064d 7) "$url/?since=2026-01-01" -o page.html; stop_service
      for file in $earlier/*; do cmp $file state/${file##*/}; done)");
  EXPECT_EQ(step_names("state"), "chain chain.o first run\n");
  EXPECT_GE(folded().count("chain;*;outer;middle;inner*"), 5);
  EXPECT_EQ(only_build()["steps"], 1);
}

TEST_F(PeerServiceBuilds, AHeavierHeaderIsFlaggedAtItsBuildAndNamedAfterTheWindowsAreGone) {
  use_presets();
  write("Makefile", "all:\n\tg++ -std=c++20 -c main.cpp\n");
  write("main.cpp", "#include \"common.h\"\nint main() {}\n");
  run(R"(make_group; start_service --window 1s
      for build in {1..20}; do
        [ $build -lt 13 ] && : >common.h || printf '#include <%s>\n' regex future filesystem >common.h
        in_group env REPO=app COMMIT=c$build make -s
        echo >common.h; in_group env REPO=steady COMMIT=s$build make -s
      done
      wait_until metric_reaches builds_total 40; stop_service; rm state/*.db)");
  EXPECT_EQ(run(R"($PP report state trend --by repository --format json |
      jq -r '.[] | select(.change) | [.group, .change.commit, .change.metric, .change.causes[0].name] | @tsv')"),
            "app\tc13\tcpu_seconds\t" + path("common.h") + "\n");
  EXPECT_THAT(run("$PP report state trend --by repository"),
              ContainsRegex("app: CPU time rose from .*, commit c13; header [^ ]*common.h \\+"));
  const std::string last = "--build last --owner repository=app";
  const Outcome kept = attempt("$PP report state " + last);
  EXPECT_THAT(kept.out, ContainsRegex("Bound by.*parsing [^ ]*common.h"));
  EXPECT_THAT(kept.err, HasSubstr("its windows have been deleted"));
  EXPECT_EQ(report("steps " + last).at(0).text("name"), "main.o");
  expect_error("$PP report state functions " + last, 1, "its windows have been deleted");
}

TEST_F(PeerServiceBuilds, ClickHouseLoadsTwoServicesLinesAndAnswersEveryQuery) {
  use_presets();
  write("Makefile", "all:\n\tg++ -c main.cpp\n");
  write("main.cpp", "#include <regex>\n");
  write("server.xml", R"(<yandex><logger><console>1</console><level>error</level></logger>
      <listen_host>127.0.0.1</listen_host><http_port>8123</http_port><path>./data/</path>
      <mark_cache_size>5368709120</mark_cache_size><timezone>UTC</timezone>
      <profiles><default/></profiles><quotas><default/></quotas>
      <users><default><password/><profile>default</profile><quota>default</quota>
        <networks><ip>127.0.0.1</ip></networks></default></users></yandex>)");
  // In namespaces of its own, for a free port and two host names.
  write("inside", R"script(. $SRC/../support/prelude.sh; ip link set lo up; make_group
      shipped=$SRC/../../exporters/clickhouse
      $(bash -c '. $SRC/../../scripts/lib/common.sh; clickhouse_server') --config-file server.xml >server.log 2>&1 &
      for host in one two; do
        hostname $host; start_service --window 1s; in_group env REPO=app COMMIT=c0ffee make -s
        wait_until metric_reaches builds_total 1; stop_service; mv state $host
      done
      ask() { curl -sS --fail-with-body 127.0.0.1:8123 --data-binary @-; }
      wait_until curl -sf 127.0.0.1:8123 >/dev/null
      while IFS= read -rd ';' statement; do ask <<<"$statement"; done <$shipped/schema.sql
      for table in builds steps causes; do
        { echo "INSERT INTO phaseprof.$table FORMAT JSONEachRow"; cat {one,two,two}/builds/*/$table.jsonl; } | ask
      done
      for query in $shipped/queries/*.sql; do ask <$query >$(basename $query .sql); test -s $(basename $query .sql); done
      grep -m 1 /regex costliest-headers | cut -f 3,4; cut -f 1,3,4 slowest-builds | sort; cut -f 1-3 slowest-steps)script");
  EXPECT_EQ(run("unshare -nu bash inside"),
            "2\t2\none\tapp\tc0ffee\ntwo\tapp\tc0ffee\napp\tmain.o\t2\n");
}

}  // namespace
}  // namespace phaseprof::test
