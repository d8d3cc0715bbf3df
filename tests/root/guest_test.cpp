// What changes a machine, or looks at all of it.
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

class Guest : public ProfileTest {
 protected:
  void SetUp() override { ASSERT_TRUE(is_in_guest()) << "run this through tests/guest/run"; }
};

TEST_F(Guest, TheWholeHostIsRecordedWithOldProcessesAndKernelThreads) {
  run(R"($FIX/apple 100000 & start_recording -F 499 -a; $FIX/chain 300; stop_recording)");
  expect_all("*;inner*", "chain;_start;*;main;outer;middle;inner*", 80);
  expect_all("*apple_leaf*", "apple;_start;*", 10);
  EXPECT_EQ(report("processes --tool kthreadd").at(0)["pid"], 2);
}

TEST_F(Guest, ACpuThatComesOnlineLaterIsCovered) {
  run(R"(switch=/sys/devices/system/cpu/cpu1/online; echo 0 >$switch; trap 'echo 1 >$switch' EXIT
         record -F 499 -- sh -ec "$FIX/berry 100; echo 1 >$switch; taskset -c 1 $FIX/chain 2500
                                  echo 0 >$switch; echo 1 >$switch; taskset -c 1 $FIX/apple 2500")");
  expect_all("*berry_leaf*", "berry;_start;*");
  expect_all("*;inner*", "chain;_start;*", 300);
  expect_all("*apple_leaf*", "apple;_start;*", 300);
  EXPECT_EQ(summary()["degraded.cpus_joined"], 2);
}

TEST_F(Guest, ThreadsPastTheLimitAreCounted) {
  run(R"(for limit in pid_max threads-max; do echo 200000 >/proc/sys/kernel/$limit; done
         record -F 9 -- $FIX/crowd 65600)");
  EXPECT_EQ(summary()["lost_events_by_reason.untracked_threads"], 65'602 - 65'536);
  EXPECT_EQ(summary()["exit_status"], 0);
}

TEST_F(Guest, UnderRealSudoTheCommandHasTheCallersGroupsPathAndHome) {
  EXPECT_EQ(run(R"(groupadd builders; useradd -m -G builders builder
      echo 'builder ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/builder
      mkdir bin; printf '#!/bin/sh\nid -un; id -Gn; echo $HOME $USER\n' >bin/own-tool; chmod +x bin/own-tool
      runuser -u builder -- env PATH=$PWD/bin:/usr/bin sudo $PP record -q --no-presets -- own-tool
      stat -c %U phaseprof.db)"),
            "builder\nbuilder builders\n/home/builder builder\nbuilder\n");
}

TEST_F(Guest, ARealBuildHasItsPhasesAndTheSameObjects) {
  run(R"(printf 'all: chain.o loader.o\n\tgcc -o program loader.o\n%%.o: $(SRC)/%%.c\n\tgcc -O2 -c $<\n' >Makefile
         make -s -j2; cksum *.o program >alone; rm *.o program
         $PP record -q -- make -s -j2; cksum *.o program | cmp - alone)");
  EXPECT_EQ(phase("parse").text("endings"), "returned=2");
  EXPECT_EQ(phase("assemble")["count"], 2);
  EXPECT_EQ(phase("final link")["count"], 1);
  EXPECT_GE(summary()["whole_stack_ratio"], 0.95);
  EXPECT_EQ(summary()["partial_runs"], 0);
}

TEST_F(Guest, AStepThatIsKilledForWantOfMemoryIsNamed) {
  write("Makefile", "all:\n\t$(FIX)/hold 400 0 >greedy\n");
  const Outcome outcome = attempt(R"(echo +memory >/sys/fs/cgroup/cgroup.subtree_control; make_group
      echo 64M >$group/memory.max
      $PP record --no-presets -- sh -c 'echo $$ >$0/build.service/cgroup.procs; exec make' $group)");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, testing::HasSubstr("greedy (OOM kill)"));
}

}  // namespace
}  // namespace phaseprof::test
