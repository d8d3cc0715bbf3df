// Probes are seen only by the code that runs into them. Whoever reads, translates or rewrites a
// probed file gets what they would have got without us, whatever happens to our processes.
#include <fmt/format.h>

#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

using testing::HasSubstr;

std::string repeated(const std::string& line, int times) {
  std::string text;
  for (int at = 0; at < times; ++at) {
    text += line;
  }
  return text;
}

// Each test has its own copies: `tool` and `marked.so`, which are probed, and `reader`, which is
// not.
class Harmless : public ProfileTest {
 protected:
  Harmless() {
    run("cp $FIX/marked tool; cp $FIX/marked.so .; mkdir other; cp $FIX/marked{,.so} other; "
        "ln -s other/marked reader");
  }

  // Runs a script in which `record_build` records bash on the file `build`.
  std::string run_with_build(const std::string& build,
                             const std::string& script = "record_build") const {
    write("build", ". $SRC/../support/prelude.sh\n" + build);
    return run(
        "record_build() { record --phase ./tool:work --phase ./marked.so:library_work \"$@\" -- "
        "bash build; }\n" +
        script);
  }

  // Runs the old tool, replaces it, and runs the new one until it has its probes.
  void expect_probed_again(const std::string& replace) const {
    // These runs race with the new plan. Each takes a guest so long that fewer cover that time.
    const int racing_runs = is_in_guest() ? 20 : 60;
    write("build", fmt::format(R"(. $SRC/../support/prelude.sh; ./tool; {}; ./tool >first
        for i in $(seq {}); do ./tool | cmp - first; sleep 0.02; done
        wait_until is_guarded tool; for i in $(seq 10); do ./tool | cmp - first; done; cat first)",
                               replace, racing_runs));
    EXPECT_EQ(run("cp $FIX/answer-old tool; cp $FIX/answer-new new; record --phase ./tool:compute "
                  "-- bash build"),
              run("$FIX/answer-old; $FIX/answer-new"));
    const Row compute = phase("compute");
    const double runs = phase("[no phase]", "--tool tool")["count"];
    EXPECT_EQ(runs, racing_runs + 12);
    EXPECT_GE(compute["count"] + compute["partial_runs"], runs);
    EXPECT_LT(compute["partial_runs"], runs - 10);
  }
};

TEST_F(Harmless, EveryReaderOfAProbedFileGetsItsOwnBytesWhileTheToolRuns) {
  const std::string printed = run_with_build(
      R"(./tool serve <gate >served & exec 3>gate; wait_until grep -q . served
         ./reader read tool marked.so; ./tool read tool marked.so; ./tool read /proc/self/exe
         ./tool child-reads tool marked.so; ./tool exec ./reader read tool marked.so
         ./tool read-input <tool; ./tool read-input <marked.so
         touch begun; wait_until test -e read-outside; echo >&3; exec 3>&-; wait)",
      R"(mkfifo gate; record_build & wait_until test -e begun
         ./reader read tool marked.so; ./tool read tool marked.so; ./tool; touch read-outside; wait $!)");
  EXPECT_EQ(printed, repeated("same\n", 15) + "free\n");
  EXPECT_EQ(read("served"), "trapped\ntrapped\n") << "the running tool keeps its probes";
  EXPECT_EQ(summary()["partial_runs_by_reason.read_as_data"], 4);
}

TEST_F(Harmless, AParentKeepsItsProbesWhenItsChildReadsTheTool) {
  EXPECT_EQ(run_with_build("./tool child-reads tool marked.so"), "same\nsame\n");
  EXPECT_EQ(phase("work").text("endings"), "returned=1");
  EXPECT_EQ(phase("library_work")["count"], 1);
  EXPECT_EQ(summary()["partial_runs"], 0);
}

TEST_F(Harmless, AToolThatAlreadyHasItselfMappedIsNotProbedLate) {
  EXPECT_EQ(run(R"(mkfifo gate; ./tool serve 3<tool <gate >served & target=$!; exec 3>gate
                   wait_until grep -q . served; start_recording -p $target --phase work 3>&-
                   echo >&3; exec 3>&-; wait $recorder; cat served)"),
            "free\nfree\n");
  EXPECT_EQ(summary()["partial_runs_by_reason.read_as_data"], 1);
}

TEST_F(Harmless, AToolOverwrittenByCpRunsRightAndIsProbedAgain) {
  expect_probed_again("cp new tool");
}

TEST_F(Harmless, AToolReplacedByMvRunsRightAndIsProbedAgain) {
  expect_probed_again("mv new tool");
}

TEST_F(Harmless, AToolOverwrittenWithItsTimesKeptRunsRightAndIsProbedAgain) {
  expect_probed_again("touch -r tool new; cp -p new tool");
}

TEST_F(Harmless, AWriterIsNeverRefusedAndNewLinksCostNoPhases) {
  EXPECT_EQ(run_with_build(R"(./tool; ln tool link; chmod 700 tool; ./tool; ./link
      truncate -s +0 tool; truncate -s +0 marked.so; wait_until is_trapped ./tool)"),
            "trapped\ntrapped\ntrapped\n");
}

TEST_F(Harmless, AToolThatIsBeingWrittenAtTheStartIsProbedOnceItIsClosed) {
  // The run that first has a breakpoint may have got it late, and so may have no span.
  run_with_build("touch begun; wait_until is_trapped ./tool; ./tool",
                 "exec 7>>tool; record_build 7>&- & wait_until test -e begun; exec 7>&-; wait $!");
  EXPECT_GE(phase("work")["count"], 1);
}

// The lower file is written behind the overlay's back, and then the tool is copied up.
TEST_F(Harmless, OnOverlayfsAChangedOrCopiedUpToolRunsRightAndIsProbedAgain) {
  write("inside",
        R"(. $SRC/../support/prelude.sh; mkdir lower upper merged; mount -t tmpfs none upper
      mkdir upper/{files,work}; cp tool marked.so lower
      gcc -O0 -o slow $SRC/marked.c ./marked.so -Wl,-rpath,'$ORIGIN'
      mount -t overlay none -o lowerdir=lower,upperdir=upper/files,workdir=upper/work merged
      record --phase merged/tool:work -- bash build)");
  write("build", R"(. $SRC/../support/prelude.sh; merged/tool; ./reader read merged/tool lower/tool
      merged/tool read merged/tool
      cp slow lower/tool; merged/tool fork 3; wait_until is_trapped merged/tool
      chmod 700 merged/tool; ls upper/files; merged/tool; wait_until is_trapped merged/tool)");
  EXPECT_EQ(run("unshare -m bash inside"), "trapped\nsame\nsame\nsame\ntool\nfree\n");
  EXPECT_GE(summary()["partial_runs_by_reason.file_changed"], 2);
}

TEST_F(Harmless, ContainersThatShareALayerEachCountTheirOwnCallsOnce) {
  write("container", R"(. $SRC/../support/prelude.sh; mount -t tmpfs none upper
      mkdir upper/{files,work}
      mount -t overlay none -o lowerdir=lower,upperdir=upper/files,workdir=upper/work merged
      merged/tool work 50; wait_until is_guarded merged/tool
      for i in 1 2 3 4 5; do merged/tool exec $FIX/$1 0; done; ./reader read merged/tool)");
  EXPECT_EQ(run(R"(mkdir lower upper merged; cp tool marked.so lower
      record -F 499 --phase tool:work -- bash -c '
        for name in apple berry; do unshare -m bash container $name & done; wait')"),
            "same\nsame\n");
  EXPECT_EQ(phase("work")["count"], 12);
  EXPECT_EQ(summary()["partial_runs"], 2);
}

// In the second round the gate is killed, and leaves its definitions in tracefs.
TEST_F(Harmless, AMarkedToolsFileSystemCanBeUnmountedAndMountedAgain) {
  write("inside",
        R"(. $SRC/../support/prelude.sh; mkdir place; record --phase tool:work -- bash build)");
  write("build", R"(. $SRC/../support/prelude.sh
      for round in 1 2; do
        mount -t tmpfs none place; cp tool marked.so place; wait_until is_trapped place/tool
        [ $round = 1 ] || kill -KILL $(gate_of $PPID)
        start=$SECONDS; wait_until umount place; echo $((SECONDS - start))
      done)");
  const std::string seconds = run("unshare -m bash inside");
  if (!is_in_guest()) {
    EXPECT_THAT(seconds, testing::MatchesRegex("[0-5]\n[0-5]\n"));
  }
}

// `bystander` loads the same marked.so as `tool` does, as the assembler loads the linker's libbfd.
// The library is then rewritten while nothing holds its opens.
TEST_F(Harmless, ASharedLibraryIsGuardedOnlyWhileItsToolRuns) {
  if (run("[ $(stat -c %d .) = $(stat -c %d /) ] && findmnt -no FSTYPE / | grep -v overlay || true")
          .empty()) {
    GTEST_SKIP() << "only the root file system's libraries are guarded on demand";
  }
  write("build", R"(. $SRC/../support/prelude.sh; is_free() { ! is_guarded marked.so; }
      wait_until is_free; ./bystander read marked.so; wait_until is_free
      ./tool serve <gate >served & exec 3>gate; wait_until grep -q . served
      ./bystander >/dev/null; is_guarded marked.so; exec 3>&-; wait; wait_until is_free
      ./tool read marked.so; wait_until is_free
      for i in $(seq 20); do ./tool; ./bystander; done >/dev/null; wait_until is_free
      cp slow.so marked.so; ./tool read marked.so)");
  EXPECT_EQ(run(R"(cp tool bystander; mkfifo gate
      gcc -O0 -DLIBRARY -shared -fPIC -o slow.so $SRC/marked.c
      cat >shared.toml <<END
preset = { name = "shared", paths = ["$PWD/tool"], tools = ["tool"], shares_libraries = true }
marker = [{ binary = "marked.so", symbol = "library_work" }]
END
      record --markers shared.toml -- bash build)"),
            "same\nsame\nsame\n");
  EXPECT_GE(phase("library_work", "--tool tool")["count"], 22);
  EXPECT_EQ(summary()["partial_runs"], 2) << "the two runs that read the library";
}

TEST_F(Harmless, KillingTheRecorderLeavesNoProbe) {
  write("build", R"(./tool; kill -KILL $PPID; set -- tool b c d
                    for each; do cp $FIX/answer-new $each; done; for each; do ./$each; done)");
  EXPECT_EQ(run(R"(for each in tool b c d; do cp $FIX/answer-old $each; done
                   record --phase=./{tool,b,c,d}:compute -- sh build | cat || true
                   is_free() { ! is_guarded tool; }; wait_until is_free)"),
            run("$FIX/answer-old; for each in 1 2 3 4; do $FIX/answer-new; done"));
}

TEST_F(Harmless, ToolsKeepTheirPhasesWhileTheRecorderIsStopped) {
  run_with_build("kill -STOP $PPID; for i in $(seq 20); do ./tool; done; kill -CONT $PPID");
  EXPECT_EQ(phase("work").text("endings"), "returned=20");
  EXPECT_EQ(summary()["partial_runs"], 0);
}

class HarmlessMishaps : public Harmless, public testing::WithParamInterface<std::string> {};

// The tool that is running has breakpoints when the gate stops answering, and then reads itself.
TEST_P(HarmlessMishaps, AGateThatStopsAnsweringHoldsNothingUpAndIsReplaced) {
  const std::string printed = run_with_build(
      fmt::format(R"(./tool serve <gate >served & exec 3>gate; wait_until grep -q . served
          gate=$(gate_of $PPID); freeze() {{ for pid; do echo $pid >$group/build.service/cgroup.procs; done; echo 1 >$group/cgroup.freeze; }}
          ./tool exec bash -c "$(declare -f freeze); group=$group gate=$gate main=$PPID; "'{}
            start=$EPOCHREALTIME; ./tool read tool marked.so; echo $start $EPOCHREALTIME >times'
          echo >&3; wait_until grep -q free served; echo 0 >$group/cgroup.freeze; kill -CONT $PPID
          wait_until is_trapped ./tool; is_back() {{ echo >&3; tail -n 1 served | grep -q trapped; }}
          wait_until is_back; exec 3>&-; wait)",
                  GetParam()),
      "mkfifo gate; make_group; export group; record_build");
  EXPECT_EQ(printed, "same\nsame\n");
  EXPECT_EQ(summary()["degraded.gate_restarts"], 1);
  EXPECT_GE(summary()["partial_runs_by_reason.no_gate"], 1);
  EXPECT_THAT(summary().text("warnings.0"), HasSubstr("started again"));
  if (!is_in_guest()) {
    EXPECT_LT(std::stod(run("awk '{ print $2 - $1 }' times")), 1.5);
  }
}

std::string name_of_mishap(const testing::TestParamInfo<std::string>& mishap) {
  return std::array{"Killed", "Stopped", "Frozen"}.at(mishap.index);
}

INSTANTIATE_TEST_SUITE_P(Gate, HarmlessMishaps,
                         testing::Values("kill -STOP $main; kill -KILL $gate",
                                         "kill -STOP $main $gate", "freeze $main $gate"),
                         name_of_mishap);

using PeerHarmless = Harmless;

TEST_F(PeerHarmless, GitAndLlvmStripReadTheCompilerAsItIs) {
  write("build", R"(cc1=$(gcc -print-prog-name=cc1); gcc -c $SRC/chain.c
                    git hash-object $cc1; llvm-strip $cc1 -o copy; cksum copy)");
  EXPECT_EQ(run("record --preset gcc -- sh build"), run("sh build"));
  EXPECT_EQ(phase("parse")["count"], 1);
}

TEST_F(PeerHarmless, TranslatorsAndDebuggersSeeNoBreakpoints) {
  const std::string printed = run_with_build(R"(./tool
      for translator in 'valgrind -q --tool=none' qemu-x86_64; do
        $translator ./tool work 300; $translator ./tool; ./tool exec $translator ./tool
      done
      gdb -q -nx -batch -ex 'break *work' -ex run -ex delete -ex continue ./tool | grep -x 'trapped\|free')");
  EXPECT_EQ(printed, "trapped\n" + repeated("free\n", 5));
  EXPECT_EQ(summary()["partial_runs_by_reason.traced"], 1);
}

}  // namespace
}  // namespace phaseprof::test
