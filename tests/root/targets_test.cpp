// What is followed: a command's tree, a running process, a cgroup.
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

using Targets = ProfileTest;

constexpr const char* kWholeChain = "*;_start;*;main;outer;middle;inner*";

TEST_F(Targets, ACommandIsRecordedWithItsDescendantsAndNobodyElse) {
  run(R"($FIX/berry 100000 &
         record -F 499 --folded out.folded -- sh -c '$FIX/chain 200; (setsid $FIX/apple 200 &) | cat')");
  expect_all("*;inner*", kWholeChain, 50);
  expect_samples("*;inner*", 0.2);
  expect_all("*apple_leaf*", "apple;_start;*", 50);
  expect_samples("*apple_leaf*", 0.2);
  EXPECT_EQ(folded().count("berry*"), 0);
  EXPECT_EQ(read("out.folded"), run("$PP export phaseprof.db --format folded"));
  expect_nothing_lost();
}

TEST_F(Targets, ADaemonThatOutlivesTheCommandIsFollowedWhileItWorks) {
  run("record -F 499 -- sh -c 'setsid $FIX/chain 400 >/dev/null 2>&1 &'");
  expect_all("*;inner*", kWholeChain, 150);
  expect_samples("*;inner*", 0.4);
  EXPECT_EQ(report("processes --tool chain").at(0)["exit_status"], 0);
}

TEST_F(Targets, AnIdleDaemonDoesNotHoldTheRecordingUp) {
  run("record -- sh -c 'sleep 1000 >/dev/null 2>&1 &'");
  EXPECT_TRUE(report("processes").back().is_null("exit_status"));
  EXPECT_EQ(summary()["exit_status"], 0);
}

TEST_F(Targets, AThreadThatWasAlreadyRunningHasWholeStacks) {
  run(R"(mkfifo gate; $FIX/places waiting_thread 300 <>gate >said &
         target=$!; wait_until grep -q ready said
         start_recording -F 499 -p $target; echo >gate; wait $recorder)");
  expect_all("*;toil;*", "places;*;worker;toil;*", 80);
  expect_samples("*;toil*", 0.3);
  EXPECT_EQ(folded().count("places;[*;toil;*"), 0);
  EXPECT_TRUE(summary().is_null("exit_status"));
}

TEST_F(Targets, ARunningProcessIsFollowedWithOldAndNewChildren) {
  run(R"(mkfifo gate; bash -c '$FIX/apple 100000 & touch begun; read -r <gate; $FIX/chain 200; touch over; wait' &
         target=$!; wait_until test -e begun
         start_recording -F 499 -p $target; echo >gate; wait_until test -e over; stop_recording)");
  expect_all("*;inner*", kWholeChain, 50);
  expect_samples("*;inner*", 0.2);
  expect_all("*apple_leaf*", "apple;_start;*", 1);
}

TEST_F(Targets, ADurationEndsTheRecordingAndTheCommandRunsOn) {
  const Outcome outcome =
      attempt("record -d 200ms -- sh -c 'until [ -e phaseprof.db ]; do sleep 0.1; done; exit 7'");
  EXPECT_EQ(outcome.status, 7) << outcome.err;
  EXPECT_TRUE(summary().is_null("exit_status"));
  EXPECT_GE(summary()["wall_seconds"], 0.2);
}

TEST_F(Targets, ACgroupIsFollowedWithThoseUnderItAndAgreesWithItsAccount) {
  const std::string microseconds = run(R"(
      make_group; start_recording -F 499 --cgroup /$(basename $group)
      in_group sh -c '$FIX/chain 500; true'
      $FIX/berry 100; stop_recording
      awk '$1 == "usage_usec" { print $2 }' $group/cpu.stat)");
  expect_all("*;inner*", kWholeChain, 150);
  expect_samples("*;inner*", 0.5);
  EXPECT_EQ(folded().count("berry*"), 0);
  if (!is_in_guest()) {
    EXPECT_NEAR(summary()["cpu_seconds"], std::stod(microseconds) / 1e6, 0.025);
  }
}

TEST_F(Targets, ThreadsThatAreAsleepAtTheStartAreChargedNothing) {
  run(R"(make_group; in_group sleep 1000 & wait_until grep . $group/build.service/cgroup.procs >pid
         wait_until grep -q '(sleep) S' /proc/$(cat pid)/stat
         record -d 500ms -p $(cat pid) -o by-pid.db; record -d 500ms --cgroup $group)");
  EXPECT_EQ(summary()["cpu_seconds"], 0);
  recording_ = "by-pid.db";
  EXPECT_EQ(summary()["cpu_seconds"], 0);
  EXPECT_EQ(summary()["processes"], 1);
}

// The cgroup is frozen at both ends of the recording, so that its account covers the same work.
TEST_F(Targets, WorkThatSleepsRunsStartsAndEndsAroundTheStartAgreesWithTheCgroup) {
  const std::string microseconds = run(R"(make_group; mkfifo gate
      used() { awk '$1 == "usage_usec" { print $2 }' $group/cpu.stat; }
      freeze() { echo $1 >$group/cgroup.freeze; wait_until grep -q "frozen $1" $group/cgroup.events; }
      in_group sleep 1000 & in_group $FIX/berry 1000000 &
      in_group $FIX/places waiting_thread 300 <>gate >said & waiting=$!
      wait_until grep -q ready said; freeze 1; before=$(used); start_recording --cgroup $group; freeze 0
      echo >gate; in_group $FIX/chain 300; wait $waiting
      freeze 1; stop_recording; echo $(($(used) - before)))");
  EXPECT_GE(report("processes --tool berry").at(0)["cpu_seconds"], 0.01);
  if (!is_in_guest()) {
    EXPECT_LT(report("processes --tool sleep").at(0)["cpu_seconds"], 0.005);
    EXPECT_NEAR(summary()["cpu_seconds"], std::stod(microseconds) / 1e6, 0.025);
  }
}

TEST_F(Targets, ProcessesHaveTheirParentsToolsAndStatuses) {
  run(R"(record -- bash -c '$FIX/chain 1 $FIX/apple 1; $FIX/exits-gcc exits; $FIX/exits-gcc killed; true')");
  const std::vector<Row> processes = report("processes");
  ASSERT_EQ(processes.size(), 4);
  EXPECT_TRUE(processes[0].is_null("parent_id"));
  EXPECT_EQ(processes[0].text("tool"), "bash");
  EXPECT_EQ(processes[1]["parent_id"], processes[0]["id"]);
  EXPECT_EQ(processes[1].text("tool"), "apple");
  EXPECT_EQ(processes[2]["exit_status"], 3);
  EXPECT_EQ(processes[3]["exit_status"], 137);
}

TEST_F(Targets, TheDoctorLoadsEveryProgram) {
  const std::string findings = run("$PP doctor");
  EXPECT_THAT(findings, testing::ContainsRegex("ok +sampling"));
  EXPECT_THAT(findings, testing::ContainsRegex("ok +preset gcc .*cc1"));
}

}  // namespace
}  // namespace phaseprof::test
