// The command runs as it would have without us.
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

using testing::HasSubstr;
using Command = ProfileTest;

TEST_F(Command, StreamsAndStatusPassThrough) {
  const Outcome outcome = attempt("echo in | record -- sh -c 'cat; echo err >&2; exit 42'");
  EXPECT_EQ(outcome.status, 42);
  EXPECT_EQ(outcome.out, "in\n");
  EXPECT_EQ(outcome.err, "err\n");
  EXPECT_EQ(summary()["exit_status"], 42);
  EXPECT_EQ(attempt("record -- sh -c 'kill -SEGV $$'").status, 139);
}

TEST_F(Command, ArgumentsArriveWordForWord) {
  const std::string command = R"(printf '<%s>' '' '[a,b]' -- -q --help 'two words' ++ '"x"')";
  EXPECT_EQ(run("record -- " + command), run(command));
  EXPECT_EQ(run("record echo -n -F"), "-F");
}

TEST_F(Command, ItInheritsWhatWeWereGivenAndNothingOfOurs) {
  write("look", R"(ls /proc/$$/fd; grep -E '^(Sig[BI]|Cap|Umask|NoNew|Seccomp)' /proc/self/status
                   nice; ulimit -a; cat /proc/self/coredump_filter; env | grep -v '^_=' | sort)");
  const std::string setting = "exec 7</dev/null; ulimit -Sn 500; trap '' USR1; nice -n 3 ";
  EXPECT_EQ(run(setting + "$PP record -q -- bash look"), run(setting + "bash look"));
}

TEST_F(Command, AClosedStreamStaysClosed) {
  run("record -- sh -c 'test ! -e /proc/$$/fd/1' >&- 2>&-");
  EXPECT_EQ(summary()["exit_status"], 0);
}

TEST_F(Command, AScriptWithoutAnInterpreterLineRunsAsInAShell) {
  EXPECT_EQ(run("echo 'echo plain' >script; chmod +x script; record -- ./script"), "plain\n");
}

TEST_F(Command, ASignalSentToUsReachesItOnce) {
  write("waiter", R"(trap 'echo usr1' USR1; trap 'echo term; exit 9' TERM
                     touch ready; while true; do sleep 0.02; done)");
  const Outcome outcome = attempt(R"($PP record -q --no-presets -- bash waiter >said & pid=$!
      wait_until test -e ready; kill -USR1 $pid; wait_until grep -q usr1 said; kill $pid; wait $pid)");
  EXPECT_EQ(outcome.status, 9);
  EXPECT_EQ(read("said"), "usr1\nterm\n");
}

TEST_F(Command, CtrlCOnATerminalStillGivesACompleteRecording) {
  const Outcome outcome = attempt(R"(
      (wait_until grep -q 'phaseprof .* samples' screen; printf '\003'; wait_until test -e out.folded) |
      TERM=xterm script -qefc "exec $PP record --no-presets --folded out.folded -- $FIX/chain 100000" screen)");
  EXPECT_EQ(outcome.status, 130) << outcome.err;
  EXPECT_THAT(read("screen"), HasSubstr("of the kernel's account"));
  EXPECT_GT(parse_folded(read("out.folded")).count("*;outer;middle;inner*"), 0);
  EXPECT_EQ(summary()["exit_status"], 130);
  expect_nothing_lost();
}

TEST_F(Command, TheSummaryGoesToStandardErrorWithNoProgressLine) {
  const Outcome outcome = attempt("$PP record --no-presets -- $FIX/chain 700");
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, testing::ContainsRegex("Stacks +[0-9.]+% whole"));
  EXPECT_THAT(outcome.err, testing::ContainsRegex("Lost +0 samples, 0 events"));
  EXPECT_THAT(outcome.err, testing::Not(HasSubstr("\033")));
}

TEST_F(Command, UnderSudoItAndTheOutputsBelongToTheCaller) {
  const std::string sudo = "export SUDO_UID=65534 SUDO_GID=65534; ";
  EXPECT_EQ(run(sudo +
                R"(record --folded out.folded -- sh -c 'id -u; id -G; grep CapEff /proc/self/status'
                          stat -c %u:%g phaseprof.db out.folded)"),
            "65534\n65534\nCapEff:\t0000000000000000\n65534:65534\n65534:65534\n");
  expect_error(sudo + "mkdir roots; record -o roots/out.db -- true", 125, "Permission denied");
  EXPECT_EQ(run(sudo + "record --as-root -- id -u"), "0\n");
}

TEST_F(Command, ItSurvivesTheDeathOfTheParser) {
  run(R"($PP record -q --no-presets -F 499 -- sh -c '
           until helpers=$(cat /proc/$PPID/task/*/children) && [ $(echo $helpers | wc -w) -ge 3 ]; do
             $FIX/apple 50
           done
           for pid in $helpers; do [ $pid = $$ ] || kill -KILL $pid; done
           $FIX/chain 200')");
  expect_all("chain;*;middle*", "*;main;outer;middle;inner*");
  expect_samples("chain;*;middle*", 0.2);
}

}  // namespace
}  // namespace phaseprof::test
