// Programs that run from a FUSE file system whose daemon stops answering.
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

// Mounts a mirror of the folder `real` at `fuse`. Its berry is too large to be copied to memory.
constexpr const char* kSetUp = R"sh(
    mkdir real fuse; cp $FIX/berry $FIX/apple.so real; truncate -s 2M real/berry; echo word >real/words
    $FIX/mirrorfs real fuse >daemon.log & daemon=$!
    wait_until test -e fuse/berry
    make_group; trap 'kill -KILL $daemon; echo 1 >$group/cgroup.kill; wait_until rmdir $group/*/ $group' EXIT
    has_state() { grep -q "^State:.$2" /proc/$1/status; }
    hang() { kill -STOP $daemon; wait_until has_state $daemon T; }
    has_worked() { grep -qx $2 /proc/$1/comm && [ $(cut -d ' ' -f 14 /proc/$1/stat) -ge 50 ]; }
    start() {
      sh -c 'echo $$ >$0/build.service/cgroup.procs; exec "$@"' $group "$@" &
      started=$!
    }
    has_stack() { grep -q "$1" state/*.folded; }
    sandboxes_of() {
      for child in $(cat /proc/$1/task/*/children); do
        if grep -q internal-parser /proc/$child/cmdline; then echo $child; fi
      done
    }
    # The shell's `wait` has no time limit.
    has_exited() { ! [ -e /proc/$1 ]; }
)sh";

class GuestHungFiles : public ProfileTest {
 protected:
  void SetUp() override {
    ASSERT_TRUE(is_in_guest()) << "run this through tests/guest/run";
    write("service.toml", "[markers]\ndefault_presets = false\n");
  }
  void TearDown() override {
    attempt("umount --lazy --no-canonicalize $PWD/fuse");
    if (HasFailure()) {
      ADD_FAILURE()
          << attempt("cat *.log; ls state/*.folded | tail -n 1 | xargs tail | cut -c -150").out;
    }
  }

  std::string run_with_fuse(const std::string& script) const { return run(kSetUp + script); }
};

// The gate must not wait for a daemon or a server, so it guards no file on FUSE or NFS.
TEST_F(GuestHungFiles, AToolOnAFileSystemThatCouldHangHasEstimatesAndAWarning) {
  EXPECT_EQ(run_with_fuse(R"(cp $FIX/marked{,.so} real
      record -F 199 --phase fuse/marked:work -- sh -c 'fuse/marked work 500' 2>record.log
      grep -c 'marked is not on a local file system' record.log)"),
            "1\n");
  EXPECT_EQ(phase("work")["estimated"], 1);
  EXPECT_EQ(summary()["partial_runs_by_reason.no_gate"], 1);
}

TEST_F(GuestHungFiles, TheServiceGoesOnRecoversAndExits) {
  recording_ = "state";
  const std::string warnings = run_with_fuse(R"(
      start fuse/berry 1e9; wait_until has_worked $started berry; hang
      start_service --window 1s
      wait_until has_stack '^berry;.*\[no file\]'
      in_group $FIX/chain 500 true @fuse/words
      wait_until metric_reaches 'tool_runs_total.*true' 1
      wait_until has_stack '^chain;_start;.*;inner'
      if has_stack berry_leaf; then exit 1; fi
      kill -CONT $daemon
      wait_until has_stack '^berry;_start;.*;berry_leaf'
      # This time it has the hung file open, while it starts a new sandbox and then exits.
      hang; sandboxes=$(sandboxes_of $service); [ -n "$sandboxes" ]; kill -KILL $started $sandboxes
      in_group $FIX/apple 500; wait_until has_stack '^apple;_start;.*;apple_leaf'
      kill -TERM $service; wait_until has_exited $service; wait $service
      grep 'does not answer' service.log)");
  EXPECT_THAT(warnings, testing::MatchesRegex("[^\n]*file system of [^\n]*/fuse/berry [^\n]*\n"));
  expect_all("*;inner*", "chain;_start;*;main;outer;middle;inner*", 10);
  expect_all("*berry_leaf*", "berry;_start;*;main;outer;middle;berry_leaf*", 1);
}

TEST_F(GuestHungFiles, RecordNamesAHealthyToolAndClosesItsOutputThoughTheFilesThenHang) {
  run_with_fuse(R"(
      mkfifo go
      { record -F 199 -- sh -c "$FIX/loader 600 fuse/apple.so; echo \$PPID >recorder
          fuse/berry 1e9 >/dev/null 2>&1 & read line <go"; echo $? >status; } 2>&1 |
        { cat >log; touch drained; } &
      # The sandbox keeps a file open once it has been asked for names in it.
      is_named() { ls -l $(sandboxes_of $(cat recorder) | sed 's,.*,/proc/&/fd,') | grep fuse/berry; }
      wait_until is_named; hang; echo >go
      wait_until test -e drained; [ $(cat status) = 0 ]; has_state $daemon T)");
  expect_all("*apple_leaf*", "loader;_start;*;main;outer;middle;apple_leaf*", 10);
  expect_all("*berry_leaf*", "berry;_start;*;main;outer;middle;berry_leaf*", 1);
}

TEST_F(GuestHungFiles, ASandboxThatBlocksInAReadIsLeftBehindAndTheNamesComeLater) {
  const std::string warnings = run_with_fuse(R"(
      cp $FIX/chain-bfd-static real/large; truncate -s 2M real/large; touch real/withhold
      start_service --window 1s
      start fuse/large 1e9; wait_until grep -q withheld daemon.log
      wait_until has_stack '^large;.*\[no file\]'
      in_group $FIX/apple 500; wait_until has_stack '^apple;_start;.*;apple_leaf'
      grep -c 'does not answer' service.log
      rm real/withhold; wait_until has_stack '^large;_start;.*;inner'
      stop_service)");
  EXPECT_EQ(warnings, "1\n");
}

TEST_F(GuestHungFiles, AProcessWhoseMapsCannotBeReadHoldsUpNoOther) {
  write("service.toml", read("service.toml") + "[owner.variables]\nrepository = 'REPO'\n");
  run_with_fuse(R"(
      start $FIX/stuck fuse/words; wait_until has_state $started T; hang; kill -CONT $started
      is_locked() { ! timeout 2 cat /proc/$started/maps >/dev/null; }; wait_until is_locked
      start_service --window 1s
      in_group $FIX/chain 500; wait_until has_stack '^chain;_start;.*;inner'
      wait_until has_stack '^stuck;.*\[no mapping\]'
      [ $(grep -c "/proc/[0-9]*/.* does not answer" service.log) = 1 ]
      kill -CONT $daemon; wait_until has_stack '^stuck;_start;.*;stuck_leaf'
      stop_service)");
}

}  // namespace
}  // namespace phaseprof::test
