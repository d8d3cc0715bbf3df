// The service keeps a true picture of processes and probes through lost events and detached
// markers.
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

class ServiceCoverage : public ProfileTest {
 protected:
  ServiceCoverage() {
    recording_ = "state";
    write("service.toml",
          "[markers]\ndefault_presets = false\nfiles = ['own.toml']\nbudget = 1000\n");
    run(R"(cp $FIX/{marked,marked.so,storms} .
           printf '[[marker]]\nbinary = "./%s"\nsymbol = "%s"\n' marked main marked work storms hot >own.toml)");
  }

  // Leaves a process asleep inside its span for two windows, does something, and reads every
  // window.
  void expect_readable_windows(const std::string& sleeper, const std::string& action) const {
    EXPECT_EQ(run(R"(make_group; start_service --window 1s; mkfifo gate; exec 3<>gate
        pass_windows() { wait_until metric_reaches windows_total $(($(metric windows_total) + 3)); }
        in_group )" +
                  sleeper + R"( <gate >said & wait_until grep -q trapped said; pass_windows
        )" + action +
                  R"(; pass_windows; metric 'windows_total.*failed'; stop_service
        $PP report state phases 2>&1 >/dev/null)"),
              "0\n");
  }
};

TEST_F(ServiceCoverage, WindowsStayReadableWhenAToolIsTouchedWhileItSleepsInASpan) {
  expect_readable_windows("./marked serve",
                          "touch -c -d yesterday marked; in_group ./marked >/dev/null");
  EXPECT_THAT(phase("main").text("endings"), testing::HasSubstr("detached=1"));
}

TEST_F(ServiceCoverage, WindowsStayReadableWhenAnotherProcessTakesAnOpenMarkerOverBudget) {
  run(R"(printf '[[marker]]\nbinary = "./marked"\nmatch = ["main", "work"]\nname = "both"\n' >own.toml)");
  expect_readable_windows("./marked serve", "seq 200000 | in_group ./marked serve >/dev/null");
  EXPECT_THAT(read("service.log"), testing::HasSubstr("was detached"));
}

TEST_F(ServiceCoverage, ProcessesWhoseExitsWereLostAreLetGo) {
  run(R"(make_group; start_service --window 1s; mkfifo gate; exec 3<>gate
      in_group bash -c 'for i in {1..200}; do cat <gate & done; touch started; wait' 3>&- & waiters=$!
      wait_until test -e started; wait_until metric_reaches 'tool_cpu_seconds_total.*"cat"' 0.0001
      kill -STOP $service
      in_group bash -c 'long=$(seq 4000); for i in {1..400}; do /bin/true $long; done
                        for i in {1..300}; do /bin/true; done' 3>&-
      exec 3>&-; wait $waiters; kill -CONT $service; wait_until metric_reaches 'events_lost_total.*ring_full' 200
      has_let_go() {
        windows=(state/*.db)
        sqlite3 ${windows[-1]} 'SELECT ifnull(max(rss_bytes), 0) FROM memory' | grep -qx 0
      }
      wait_until metric_reaches windows_total $(($(metric windows_total) + 2)); wait_until has_let_go
      stop_service; windows=(state/*.db); cp ${windows[-1]} last.db)");
  recording_ = "last.db";
  EXPECT_EQ(summary()["processes"], 0);
}

TEST_F(ServiceCoverage, EstimatedPhasesAddToCpuButNotToTheHistograms) {
  run(R"(printf '[[marker]]\nbinary = "marked"\nsymbol = "work"\n' >own.toml; make_group; start_service
      in_group ./marked work 500; wait_until metric_reaches 'phases_missed_total.*attached_late' 1
      metric_reaches 'phase_cpu_seconds_total.*phase="work"' 0.4
      [ $(metric 'phase_duration_seconds_count.*phase="work"') = 0 ]; stop_service)");
  EXPECT_EQ(phase("work")["estimated"], 1);
}

}  // namespace
}  // namespace phaseprof::test
