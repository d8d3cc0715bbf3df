#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

using testing::HasSubstr;

// Every refusal comes before the command starts, and leaves the last recording alone.
class Refusals : public ProfileTest {
 protected:
  void expect_refusal(const std::string& script, int status, const std::string& text) const {
    write("phaseprof.db", "older");
    expect_error(script, status, text);
    EXPECT_EQ(read("phaseprof.db"), "older");
    EXPECT_EQ(attempt("test -e ran").status, 1);
  }
};

TEST_F(Refusals, WithoutPrivilege) {
  const std::string nobody =
      "cp $PP .; setpriv --reuid 65534 --regid 65534 --clear-groups ./phaseprof ";
  for (const char* options : {"-a", "-p 1", "--include 1 -- touch ran", "--phase main -- touch ran",
                              "--toolchain /usr -- touch ran", "-F 1000 -- touch ran"}) {
    expect_refusal(nobody + "record -o other.db " + options, 125, "run it with sudo");
  }
  expect_refusal(nobody + "record -o other.db --preset none -- touch ran", 125, "no preset 'none'");
  const Outcome doctor = attempt(nobody + "doctor");
  EXPECT_EQ(doctor.status, 1);
  EXPECT_THAT(doctor.out, testing::ContainsRegex("FAIL +privilege"));
}

TEST_F(Refusals, WithoutKernelTypes) {
  expect_refusal("unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf; $PP record -- touch ran'",
                 125, "CONFIG_DEBUG_INFO_BTF");
}

TEST_F(Refusals, ACommandThatCannotRun) {
  expect_refusal("record -- no-such-command", 127, "command not found");
  expect_refusal("touch plain; record -- ./plain", 126, "Permission denied");
  expect_refusal("record -- /usr", 126, "Is a directory");
  expect_refusal("echo '#!/no/such' >script; chmod +x script; record -- ./script", 127,
                 "interpreter");
}

TEST_F(Refusals, ATargetThatIsNotThere) {
  expect_refusal("record -p 2000000000", 125, "there is no process");
  expect_refusal("record --cgroup no/such", 125, "there is no v2 cgroup");
  expect_refusal("record --cgroup /usr", 125, "there is no v2 cgroup");
}

TEST_F(Refusals, AnOutputThatCannotBeWritten) {
  expect_refusal("record -o no/such.db -- touch ran", 125, "no/such.db");
  expect_refusal("record --folded . -- touch ran", 125, "Is a directory");
  expect_refusal("record --folded ./phaseprof.db -- touch ran", 125, "is the recording itself");
  expect_refusal(R"(mkdir small; unshare -m sh -c 'mount -t tmpfs -o size=16k none small
                    $PP record -o small/out.db -- touch ran')",
                 125, "No space left");
}

TEST_F(Refusals, AMarkerThatCannotBeHad) {
  const std::string command = " -- $FIX/exits-gcc exits";
  expect_refusal("record --phase thorws" + command, 125, "the nearest are throws");
  expect_refusal("record --phase overloaded" + command, 125, "'overloaded(int)'");
  expect_refusal("record --phase $FIX/phases:garbled -- touch ran", 125, "cannot be probed safely");
  expect_refusal("record --phase ./missing:main -- touch ran", 125, "there is no file");
  expect_refusal("record --preset gxx -- touch ran", 125, "choose from as, clang");
  expect_refusal(
      R"(printf '\n[[marker]]\nsymbol = \n' >m.toml; record --markers m.toml -- touch ran)", 125,
      "m.toml:3");
}

using Mishaps = ProfileTest;

TEST_F(Mishaps, ADiskThatFillsLeavesTheCommandAndTheOlderRecordingAlone) {
  const Outcome outcome = attempt(R"(mkdir small; unshare -m sh -c '
      mount -t tmpfs -o size=1m none small; echo older >small/out.db
      $PP record -q --no-presets -F 4999 -o small/out.db -- sh -c "
        cat /dev/zero >small/filler 2>/dev/null; $FIX/storms stacks 20000; echo finished"
      status=$?; cat small/out.db; exit $status')");
  EXPECT_EQ(outcome.status, 125);
  EXPECT_EQ(outcome.out, "0\nfinished\nolder\n");
  EXPECT_THAT(outcome.err, HasSubstr("No space left on device; free some space"));
  EXPECT_THAT(outcome.err, HasSubstr("exited with status 0"));
}

TEST_F(Mishaps, KillingTheRecorderLeavesTheCommandRunningAndNoFileBehind) {
  EXPECT_EQ(run(R"(echo older >phaseprof.db
                   record -- sh -c 'kill -KILL $PPID; $FIX/chain 100; echo finished' | cat || true
                   ls; cat phaseprof.db)"),
            "finished\nphaseprof.db\nolder\n");
}

TEST_F(Mishaps, ABuildThatCleansItsFolderDoesNotLoseTheRecording) {
  run("record -F 999 -- sh -c 'rm -rf ./* ./.phaseprof*; $FIX/chain 100'");
  expect_samples("chain;*;inner*", 0.1);
}

TEST_F(Mishaps, ADamagedBinaryCostsOnlyItsOwnNames) {
  // The loader needs no section headers, so this still runs.
  run(R"(cp $FIX/apple damaged
         head -c 1500 /dev/zero | tr '\0' '\377' |
           dd of=damaged bs=1 seek=$(($(stat -c %s damaged) - 1500)) conv=notrunc status=none
         record -F 499 -- sh -c './damaged 200; $FIX/chain 200')");
  expect_all("chain;*;middle*", "*;main;outer;middle;inner*");
  expect_samples("chain;*;inner*", 0.2);
  expect_samples("damaged;*damaged+0x*", 0.2);
  EXPECT_EQ(folded().count("*apple_leaf*"), 0);
}

}  // namespace
}  // namespace phaseprof::test
