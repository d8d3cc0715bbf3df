// `record` without root, through a service of the test's own.
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class WithoutRoot : public ProfileTest {
 protected:
  // The service itself follows an empty cgroup. A user's recording does not depend on that.
  static std::string served(const std::string& script) {
    return R"(cp $PP $FIX/{chain,apple,berry,asker,secretive} .; export PHASEPROF_SOCKET=$PWD/run/socket
        as_user() { setpriv --reuid ${uid:-65534} --regid ${uid:-65534} --clear-groups "$@"; }
        user_record() { as_user ./phaseprof record --no-presets "$@"; }
        make_group; start_service --socket $PHASEPROF_SOCKET
        )" +
           script;
  }
};

TEST_F(WithoutRoot, AUserGetsARecordingWithPhasesAndTheFirstScreen) {
  write("Makefile", "all: chain.o\n\t@exit 3\nchain.o:\n\tgcc -O2 -c chain.c\n");
  const Outcome outcome = attempt(served(R"(cp $SRC/{chain.c,burn.h} .
      as_user ./phaseprof record -F 499 --folded out.folded -- sh -c 'make -s; ./chain 300; exit 7')"));
  EXPECT_EQ(outcome.status, 7);
  EXPECT_THAT(outcome.err, HasSubstr("phaseprof report phaseprof.db"));
  EXPECT_EQ(run("stat -c %u phaseprof.db out.folded"), "65534\n65534\n");
  EXPECT_EQ(summary()["exit_status"], 7);
  EXPECT_EQ(phase("parse").text("endings"), "returned=1");
  EXPECT_THAT(run("$PP report phaseprof.db steps"), HasSubstr("chain.o"));
  const Folded stacks = parse_folded(read("out.folded"));
  EXPECT_GE(stacks.count("chain;*;main;outer;middle;inner*"), 100) << stacks.excerpt();
  EXPECT_GT(stacks.count("*_[k]"), 0);
  EXPECT_EQ(stacks.count("*_[k]"), stacks.count("*;[kernel]_[k]")) << stacks.excerpt("*_[k]");
  EXPECT_EQ(stacks.count("*_[k];*"), 0);
  expect_nothing_lost();
}

TEST_F(WithoutRoot, ProgramsThatAreNotTheUsersToReadAreLeftOut) {
  const Outcome outcome = attempt(served(R"(chown 65533 apple; chmod 4755 apple; chmod 711 berry
      cp chain inherits; user_record -q -F 499 -- sh -c './apple 100 ./inherits 100; ./berry 100; ./secretive 100; ./chain 100')"));
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("were left out, with all that they started (2 of them)"));
  EXPECT_GE(folded().count("chain;*;inner*"), 20);
  EXPECT_GE(folded().count("secretive;*;in_the_open*"), 20);
  EXPECT_EQ(folded().count("*in_secret*"), 0);
  EXPECT_EQ(
      run("$PP report phaseprof.db processes --format json | jq -r '.[].tool' | sort -u | xargs"),
      "chain dash secretive\n");
  EXPECT_THAT(read("phaseprof.db"), Not(HasSubstr("_leaf")));
}

// A response file is the one file whose contents go into a recording.
TEST_F(WithoutRoot, TheServiceReadsOnlyWhatTheUserCould) {
  run(served(
      R"script(echo -DOPEN_WORD >open; echo -DCLOSED_WORD >closed; chmod 640 closed; chown 65533 closed
      cp /bin/true gcc; build="for file in open closed /proc/$service/maps; do ./gcc -c a.c @\$file; done; sleep 0.3"
      user_record -q -- sh -c "$build"
      setpriv --bounding-set -all --regid 65534 --clear-groups ./phaseprof record -q --no-presets -o root.db -- sh -c "$build")script"));
  for (const char* file : {"phaseprof.db", "root.db"}) {
    const std::string bytes = read(file);
    EXPECT_NE(bytes.find("-DOPEN_WORD"), std::string::npos) << file;
    EXPECT_EQ(bytes.find("CLOSED_WORD"), std::string::npos) << file;
    EXPECT_EQ(bytes.find("r-xp"), std::string::npos) << file;
  }
}

TEST_F(WithoutRoot, AJobInAContainerRecordsThroughTheMountedSocket) {
  write("inside", R"(mount -t tmpfs none private; cp chain private/tool; mkdir private/run
      mount --bind run private/run; mount -t tmpfs none run
      PHASEPROF_SOCKET=$PWD/private/run/socket ./phaseprof record -q --no-presets -F 499 -- private/tool 200)");
  run(served("mkdir private; as_user unshare -Urmnpf --mount-proc sh -e inside"));
  expect_all("tool;*;main*", "tool;*;main;outer;middle;inner*");
}

TEST_F(WithoutRoot, TheCommandRunsToItsEndIfTheServiceIsAbsentOrDies) {
  const Outcome outcome = attempt(served(R"(mkfifo -m 666 go; exec 2>&1
      PHASEPROF_SOCKET=$PWD/none user_record -- sh -c 'exit 3' || echo "absent $?"
      user_record -- sh -c 'touch started; read word <go; exit 4' 2>client.log & client=$!
      wait_until test -e started; kill -KILL $service; wait_until grep 'not recorded' client.log
      echo >go; wait $client || echo "died $?"
      user_record -- sh -c 'exit 5' || echo "stale $?"; [ ! -e phaseprof.db ]
      start_service --socket $PHASEPROF_SOCKET; user_record -q -- true; [ -s phaseprof.db ]
      $PP serve --config service.toml --socket $PHASEPROF_SOCKET --cgroup $group --listen 127.0.0.1:0 --state-dir other || true
      stop_service; [ ! -e $PHASEPROF_SOCKET ])"));
  EXPECT_EQ(outcome.status, 0) << outcome.out;
  for (const char* text : {"run it with sudo, or start the service\nabsent 3", "died 4",
                           "Connection refused", "stale 5", "stop the service that has it"}) {
    EXPECT_THAT(outcome.out, HasSubstr(text));
  }
}

TEST_F(WithoutRoot, CtrlCAndADurationStillLeaveARecording) {
  EXPECT_EQ(run(served(R"(mkfifo -m 666 go
      user_record -q -d 100ms -o short.db -- sh -c 'read word <go; exit 4' & client=$!
      wait_until test -s short.db; echo >go; wait $client || echo $?
      set -m; setpriv --reuid 65534 env --default-signal ./phaseprof record -q --no-presets -- sh -c 'touch started; exec sleep 100' & client=$!
      wait_until test -e started; kill -INT -- -$client; wait $client || echo $?)")),
            "4\n130\n");
  EXPECT_EQ(summary()["exit_status"], 130);
}

TEST_F(WithoutRoot, OneUserCannotTakeAllTheWorkers) {
  const std::string log =
      run(served(R"(cpus=$(getconf _NPROCESSORS_ONLN); mkfifo -m 666 go; exec 2>&1 3<>go
      share=$((cpus < 4 ? 2 : cpus > 16 ? 8 : cpus / 2)); clients=
      hold() { for each in $(seq $share); do
        user_record -q -o $uid-$each.db -- sh -c "touch $uid-$each; read word <go" & clients="$clients $!"
        wait_until test -e $uid-$each; done; }
      uid=65534 hold; user_record -q -- echo ran; uid=65533 hold
      [ $((cpus % 2)) = 1 -a $cpus -gt 4 -a $cpus -lt 16 ] || uid=65532 user_record -q -- true 2>&1 | grep -q 'for its users'
      seq $((2 * share)) >go; wait $clients; [ ! -e phaseprof.db ]; user_record -q -- true; ls phaseprof.db)"));
  EXPECT_THAT(log,
              testing::ContainsRegex("already making [0-9] recordings for this user[^\n]*\nran\n"));
}

TEST_F(WithoutRoot, FaultyClientsAreRefusedAndHoldNobodyUp) {
  const std::string answers = run(served(R"(exec 2>&1
      kill -STOP $service
      is_stopped() { ! grep -L stopped /proc/$service/task/*/status | grep -q .; }; wait_until is_stopped
      as_user ./asker linger >linger.log & wait_until grep -q sent linger.log; kill -CONT $service
      wait_until grep greeting linger.log
      as_user timeout 60 ./asker stranger; as_user ./asker huge
      as_user ./asker send $'Rphaseprof 1\ntoolchain /root'; as_user ./asker send $'Rphaseprof 1\npreset none'
      uid=65533 as_user ./asker crowd 300 | sort | uniq -c &
      user_record -q -- true; wait $!; ls phaseprof.db)"));
  for (const char* text :
       {"Fthe request came before the greeting", "Fthe request did not come from the process",
        "has over 32768 bytes", "the unknown setting 'toolchain /root'",
        "Fthere is no preset 'none'", " 32 Fno request came within 3 s",
        " 268 Fthis user already has 32 connections"}) {
    EXPECT_THAT(answers, HasSubstr(text));
  }
}

}  // namespace
}  // namespace phaseprof::test
