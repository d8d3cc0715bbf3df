// Every process that runs a marked tool has its phases: exact ones where probes were in place, and
// otherwise estimates, with the run counted as partial.
#include "analysis/history/lasting_changes.h"
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

using testing::HasSubstr;

class CoverageOfMarkers : public ProfileTest {
 protected:
  // For a run of `marked work 400` at 499 Hz.
  void expect_estimates(const std::string& reason) const {
    for (const std::string name : {"work", "library_work"}) {
      const Row row = phase(name);
      EXPECT_EQ(row["estimated"], 1);
      EXPECT_EQ(row.text("endings"), "returned=1");
      EXPECT_NEAR(row["cpu_seconds"], 0.4, is_in_guest() ? 0.2 : 0.02);
      EXPECT_TRUE(row.is_null("page_faults"));
    }
    EXPECT_EQ(phase("library_work")["depth"], 1);
    EXPECT_EQ(summary()["partial_runs_by_reason." + reason], 1);
    expect_all("*;work;library_work*", "*;phase:work;phase:library_work;_start;*");
    EXPECT_EQ(folded().count("*phase:*"), folded().count("*;main;work*"));
  }

  const std::string flags_ = "-F 499 --phase marked:work --phase marked.so:library_work";
};

TEST_F(CoverageOfMarkers, ForkedChildrenAndThreadsHaveTheirPhasesFromTheFirstInstruction) {
  run("record --phase work --phase $FIX/marked.so:library_work -- $FIX/marked fork 50");
  EXPECT_EQ(phase("work").text("endings"), "returned=200");
  EXPECT_EQ(phase("library_work").text("endings"), "returned=200");
  EXPECT_EQ(phase("work")["estimated"], 0);
}

TEST_F(CoverageOfMarkers, AThreadKeepsThemAfterTheFirstThreadHasEnded) {
  run("record --phase work -- $FIX/marked outlive");
  EXPECT_EQ(phase("work").text("endings"), "returned=1");
}

TEST_F(CoverageOfMarkers, AToolThatIsStartedThroughTheLoaderHasThem) {
  run("record --phase $FIX/marked:work -- /lib64/ld-linux-x86-64.so.2 $FIX/marked");
  EXPECT_EQ(phase("work").text("endings"), "returned=1");
  EXPECT_EQ(summary()["partial_runs"], 0);
}

TEST_F(CoverageOfMarkers, AProcessThatWasRunningOrJoinsTheCgroupGetsThem) {
  EXPECT_EQ(run(R"(make_group; mkfifo early late; in_group $FIX/marked serve <early >first &
      $FIX/marked serve <late >second & joining=$!; exec 3>early 4>late
      wait_until grep -q . first; wait_until grep -q . second
      start_recording --cgroup $group --phase $FIX/marked:work 3>&- 4>&-; echo >&3
      echo $joining >$group/build.service/cgroup.procs
      has_probes() { echo >&4; grep -q trapped second; }; wait_until has_probes
      wait_until grep -q trapped first; stop_recording; cat first)"),
            "free\ntrapped\n");
  EXPECT_EQ(summary()["partial_runs_by_reason.attached_late"], 2);
  EXPECT_GE(phase("work")["count"], 2);
}

TEST_F(CoverageOfMarkers, TheFirstRunOfAToolThatWasNotFoundBeforehandHasEstimates) {
  run("mkdir new; record " + flags_ +
      " -- sh -c 'cp $FIX/marked $FIX/marked.so new; new/marked work 400'");
  // The probes may be in place before a slow machine gets to the first call.
  if (!is_in_guest()) {
    expect_estimates("attached_late");
  }
  EXPECT_EQ(phase("work")["count"], 1);
}

TEST_F(CoverageOfMarkers, WithoutFanotifyThereAreEstimatesAndAWarning) {
  run("PATH=$FIX:$PATH marked without-fanotify $PP record -q --no-presets " + flags_ +
      " -- $FIX/marked work 400");
  expect_estimates("no_gate");
  EXPECT_THAT(summary().text("warnings.0"), HasSubstr("CONFIG_FANOTIFY_ACCESS_PERMISSIONS"));
  EXPECT_FALSE(summary().texts.contains("warnings.1"));
  EXPECT_THAT(attempt("$FIX/marked without-fanotify $PP doctor").out,
              testing::ContainsRegex("FAIL +probes +phases would only be estimated"));
}

TEST_F(CoverageOfMarkers, GoFunctionsAreEstimatedToo) {
  run("$FIX/marked without-fanotify $PP record -q --no-presets -F 999 --phase main.main=whole -- "
      "$FIX/gopher");
  EXPECT_EQ(phase("whole")["estimated"], 1);
  expect_all("*;runtime.main;main.main*", "gopher;phase:whole;*", 10);
}

TEST_F(CoverageOfMarkers, RunsThatAreOverBeforeTheirFileIsOpenedAreCounted) {
  run(R"(for i in $(seq 40); do mkdir job$i; cp $FIX/chain-bfd-static job$i/tiny; done
         record --phase tiny:outer -- sh -c 'for i in $(seq 40); do job$i/tiny 0; [ $i -gt 20 ] || rm job$i/tiny; done' 2>/dev/null)");
  EXPECT_EQ(summary()["partial_runs"], 40);
}

using PeerCoverage = ProfileTest;

TEST_F(PeerCoverage, ACompilersEstimatedPhasesAgreeWithItsExactOnes) {
  const std::string compile =
      " $PP record -q -F 999 -- g++ -O1 -I/usr/src/googletest/googletest -c "
      "/usr/src/googletest/googletest/src/gtest.cc";
  const auto shares = [this] {
    std::map<std::string, double> by_phase;
    for (const std::string name :
         {"parse", "deferred", "optimize and generate", "generate function"}) {
      by_phase[name] = phase(name)["cpu_seconds"] / summary()["cpu_seconds"];
    }
    return by_phase;
  };
  // The two sides are different runs, and a machine's speed changes even within one.
  std::map<std::string, std::vector<double>> differences;
  for (int pair = 0; pair < 5; ++pair) {
    run(compile);
    const std::map<std::string, double> exact = shares();
    run("$FIX/marked without-fanotify" + compile);
    EXPECT_EQ(phase("parse")["estimated"], 1);
    for (const auto& [name, share] : shares()) {
      differences[name].push_back(share - exact.at(name));
    }
  }
  for (const auto& [name, each] : differences) {
    EXPECT_NEAR(median_of(each), 0, 0.08) << name << ": " << testing::PrintToString(each);
  }
}

TEST_F(PeerCoverage, TheChildrenThatLtoForksHaveTheirPhases) {
  run(R"(gcc -O2 -flto -c $SRC/places.c
         record --phase $(gcc -print-prog-name=lto1):lto_output=stream -- \
           gcc -O2 -flto=4 -flto-partition=max places.o)");
  const double partitions = static_cast<double>(std::ranges::count_if(
      report("processes --tool lto1"), [](const Row& row) { return row["exit_status"] == 0; }));
  EXPECT_GT(phase("stream")["count"], 4);
  EXPECT_LT(phase("stream")["count"], partitions);
  EXPECT_EQ(phase("stream")["estimated"], 0);
}

}  // namespace
}  // namespace phaseprof::test
