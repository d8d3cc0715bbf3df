// make and ninja: their slots, their own work, their failures, and the names of their steps.
#include "tests/root/driver_test.h"

namespace phaseprof::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

using PeerMake = DriverTest;

TEST_F(PeerMake, SlotsComeFromAClusterOfFlagsTheEnvironmentOrTheMakefile) {
  write("Makefile", "all:\n\ttouch made\n");
  write("own.mk", "MAKEFLAGS += -j6\ninclude Makefile\n");
  for (const auto& [command, slots, source] :
       std::initializer_list<std::tuple<std::string, int, std::string>>{
           {"make -skj4", 4, "-j"},
           {"env MAKEFLAGS=-j5 make -s", 5, "MAKEFLAGS"},
           {"make -sf own.mk", 6, "MAKEFLAGS in the makefile"}}) {
    run("record -- " + command);
    EXPECT_EQ(summary()["slots"], slots) << command;
    EXPECT_EQ(drivers("slots_source, jobserver"), source + "|own\n");
  }
}

TEST_F(PeerMake, ASubMakeSharesTheJobserverLosesItOrHasItsOwn) {
  write("Makefile",
        "all:\n\t$(MAKE) -C a\n\tmake -C b\n\t$(MAKE) -j7 -C c\n\t+MAKEFLAGS= make -C d\n");
  run(R"(for each in a b c d; do mkdir $each; printf 'made:\n\ttouch $@\n' >$each/Makefile; done
         record -- make -j3 $(losable_jobserver) 2>log)");
  ASSERT_THAT(read("log"), HasSubstr("jobserver unavailable"));
  EXPECT_EQ(drivers("parent_id, directory, slots, jobserver"),
            "||3|own\n1|a|3|shared\n1|b|1|lost\n1|c|7|own\n1|d|1|lost\n");
  EXPECT_THAT(names(), ElementsAre("a/made", "b/made", "c/made", "d/made"));
}

TEST_F(PeerMake, ARecipeThatFailsInTheShellIsAFailedStepUnlessMakeIgnoresIt) {
  write("Makefile",
        "PROBE := $(shell test -f absent)\nall: good gives-up checks moves\n"
        "good:\n\ttouch $@\ngives-up:\n\techo no >&2; exit 3\nchecks:\n\ttest -f absent && echo\n"
        "moves:\n\tcd absent && cc -c main.c\nignores:\n\t-rm absent\n\ttouch after\n"
        "ignores-and-fails: ignores gives-up\n");
  EXPECT_EQ(attempt("record -- make -k").status, 2);
  EXPECT_THAT(names(), ElementsAre("good", "echo no >&2 ; exit 3", "test -f absent && echo",
                                   "cd absent && cc -c main.c"));
  EXPECT_EQ(summary()["failed_steps"], 3);
  EXPECT_EQ(report("steps --sort start").at(1)["exit_status"], 3);
  run("record -- make ignores");
  EXPECT_THAT(names(), ElementsAre("after"));
  EXPECT_EQ(attempt("record -- make ignores-and-fails").status, 2);
  EXPECT_THAT(names(), ElementsAre("after", "echo no >&2 ; exit 3"));
}

TEST_F(PeerMake, ShellCallsAreMakesOwnWorkEvenIfTheyRunACompilerThatFails) {
  write("Makefile",
        "PROBE := $(shell gcc -fno-such-flag -c one.c -o probe.o 2>/dev/null)\n"
        "MACHINE = $(shell uname -m)\nPARTS := $(shell seq 300)\n"
        "all: 1.o 2.o\n1.o 2.o: one.c\n\t@echo compiling\n"
        "\t@gcc $(foreach part,$(PARTS),-Ipart$(part)/$(MACHINE)) -c $< -o $@\n");
  run("record -- make -j4");
  EXPECT_THAT(names(), UnorderedElementsAre("1.o", "2.o"));
  EXPECT_EQ(drivers("chores, shell_calls, cpu_ns > 0"), "604|602|1\n");
}

TEST_F(PeerMake, AToolWithoutPhasesThatTakesMuchOfTheTimeIsNamed) {
  write("Makefile", "out:\n\t$(FIX)/chain 300 >$@\n");
  EXPECT_THAT(run("record -- make; $PP report phaseprof.db"), HasSubstr("other 100.0% (chain "));
}

TEST_F(PeerMake, AStepIsNamedByWhatItLeftBehind) {
  write("generate",
        "echo 'int x;' >scratch.$$; cp scratch.$$ table.c; rm scratch.$$; date >a.log\n");
  write("Makefile",
        "all:\n\tsh generate\n\tgcc -c one.c -o one.tmp && mv one.tmp one.o\n"
        "\tgcc -E one.c | sed s/1/2/ >two.c\n\tmkdir -p into; cp one.c into\n"
        "\tgcc -c table.c two.c main.c\n\tgcc main.o one.o -o app\n\tstrip app\n"
        "\tsleep 0.01\n\tsleep 0.02\n\tsleep 0.02\n\tcat one.c\n");
  run("record -- make");
  EXPECT_THAT(names(),
              ElementsAre("table.c", "one.o", "two.c", "into/one.c", "table.o and 2 more", "app",
                          "app (strip)", "sleep 0.01", "sleep 0.02", "sleep 0.02 #2"));
  EXPECT_TRUE(step("table.o and 2 more").is_null("source"));
}

TEST_F(PeerMake, ACrossCompilersStepsAreLikeTheNativeOnes) {
  write("Makefile", "all:\n\t$(CROSS)gcc -O2 -c one.c\n\t$(CROSS)ar rcs libone.a one.o\n");
  for (const std::string prefix : {"x86_64-linux-gnu-", "avr-"}) {
    run("rm -f libone.a; $PP record -q -- make CROSS=" + prefix);
    EXPECT_THAT(names(), ElementsAre("one.o", "libone.a"));
    EXPECT_THAT(column("tool"), ElementsAre("gcc", "ar"));
    EXPECT_THAT(column("kind"), ElementsAre("compile", "archive"));
  }
}

TEST_F(PeerMake, JavacAndJarAreACompilerAndAnArchiver) {
  write("Makefile", "all:\n\tjavac -d classes Greeting.java\n\tjar cf all.jar -C classes .\n");
  write("Greeting.java", "public class Greeting {}\n");
  run("record -- make");
  EXPECT_THAT(names(), ElementsAre("Greeting.java", "all.jar"));
  EXPECT_THAT(column("kind"), ElementsAre("compile", "archive"));
}

// Hosts differ in which version of cgroups has the controllers, and this uses whichever it is.
TEST_F(PeerMake, TheLimitsOfACgroupSetTheCoresTheMemoryAndNinjasDefault) {
  write("build.ninja", "rule touch\n  command = touch $out\nbuild made: touch\n");
  const std::string default_jobs = run(R"sh(name=phaseprof-test-$$
      own() { echo "$(findmnt -n -t cgroup -O $1 -o TARGET)$(sed -nE "s/^[0-9]+:([a-z]+,)*$1(,[a-z]+)*://p" /proc/self/cgroup)"; }
      if findmnt -t cgroup -O cpu >/dev/null; then
        cpu=$(own cpu)/$name memory=$(own memory)/$name; mkdir $cpu $memory; trap 'wait_until rmdir $cpu; wait_until rmdir $memory' EXIT
        echo 100000 >$cpu/cpu.cfs_quota_us; echo 700M >$memory/memory.limit_in_bytes
      else
        cpu=$(findmnt -n -t cgroup2 -o TARGET | head -n 1)/$name; memory=$cpu; mkdir $cpu; trap 'wait_until rmdir $cpu' EXIT
        echo '+cpu +memory' >$cpu/../cgroup.subtree_control; echo 100000 >$cpu/cpu.max; echo 700M >$cpu/memory.max
      fi
      (echo $BASHPID >$cpu/cgroup.procs; echo $BASHPID >$memory/cgroup.procs; record -- ninja >/dev/null
       { ninja --help 2>&1 || true; } | sed -nE 's/.*default=([0-9]+) on this.*/\1/p'))sh");
  EXPECT_EQ(summary()["usable_cpus"], 1);
  EXPECT_EQ(summary()["memory_budget_bytes"], 700 << 20);
  EXPECT_EQ(summary()["slots"], std::stoi(default_jobs));
}

}  // namespace
}  // namespace phaseprof::test
