// A probed file may change at any time, and what then runs must be unharmed.
#include <fmt/format.h>

#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

class Leases : public ProfileTest, public testing::WithParamInterface<std::string> {
 protected:
  // Runs the old tool, replaces it, and runs the new one until its probes are in place.
  void expect_probed_again(const std::string& replace) const {
    write("build", fmt::format(R"(./tool; {}; ./tool >first
        until ./tool >again && cmp first again && is_leased tool; do sleep 0.05; done
        for i in $(seq 40); do ./tool | cmp - first; sleep 0.02; done; cat first)",
                               replace));
    EXPECT_EQ(
        run(fmt::format(R"(cp $FIX/answer-old tool; cp $FIX/answer-new new; export -f is_leased
                                 record --attach {} --phase ./tool:compute -- bash -e build)",
                        GetParam())),
        run("$FIX/answer-old; $FIX/answer-new"));
    const Row compute = phase("compute");
    const double runs = phase("[no phase]", "--tool tool")["count"];
    EXPECT_GE(compute["count"], 10);
    EXPECT_GE(compute["count"] + compute["partial_runs"], runs);
  }
};

TEST_P(Leases, AToolOverwrittenByCpRunsRightAndIsProbedAgain) {
  expect_probed_again("cp new tool");
}

TEST_P(Leases, AToolReplacedByMvRunsRightAndIsProbedAgain) {
  expect_probed_again("mv new tool");
}

TEST_P(Leases, KillingTheRecorderLeavesNoProbeAndNoLease) {
  // Each copy's probes take the kernel a while to remove, and meanwhile `cp` is waiting.
  write("build", R"(./tool; kill -KILL $PPID; set -- tool b c d
                    for each; do cp $FIX/answer-new $each; done; for each; do ./$each; done)");
  EXPECT_EQ(run(fmt::format(R"(for each in tool b c d; do cp $FIX/answer-old $each; done
      record --attach {} --phase=./{{tool,b,c,d}}:compute -- sh build | cat || true)",
                            GetParam())),
            run("$FIX/answer-old; for each in 1 2 3 4; do $FIX/answer-new; done"));
  // The next start clears any definitions that were left in tracefs.
  run("record --attach tracefs --phase ./tool:compute -- ./tool");
  EXPECT_EQ(phase("compute")["count"], 1);
}

TEST_P(Leases, CtrlZLetsGoOfEveryFileFirst) {
  run(fmt::format(R"(cp $FIX/answer-old tool; mkfifo gate; set -m
      $PP record -q --no-presets --attach {} --phase ./tool:compute -- sh -c './tool; touch begun; read go <gate; ./tool' &
      job=$!; set +m; wait_until test -e begun; wait_until is_leased tool
      kill -TSTP -$job; wait_until grep -q 'State:.T' /proc/$job/status
      if is_leased tool; then cat /proc/locks; exit 1; fi
      kill -CONT -$job; wait_until is_leased tool; echo >gate; wait_until test -e phaseprof.db)",
                  GetParam()));
  EXPECT_GE(phase("compute")["count"] + summary()["partial_runs"], 2);
}

INSTANTIATE_TEST_SUITE_P(Attached, Leases, testing::Values("auto", "tracefs"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace phaseprof::test
