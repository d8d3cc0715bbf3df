// `export --off-cpu` of a constructed recording.
#include "model/keys.h"
#include "tests/support/example.h"

namespace phaseprof::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class WaitExports : public ProfileTest {
 protected:
  WaitExports() {
    Rows rows = example_rows();
    rows.counters.push_back({counter::kOffCpuLeastNs, 1'000'000});
    write_recording(path("none.db"), rows);
    rows.off_cpu = {{1s, ExecId{1}, 100, StackId{2}, PhaseId{1}, {}, WaitReason::kNetwork, 250ms},
                    {2s, ExecId{1}, 100, StackId{2}, PhaseId{1}, {}, WaitReason::kNetwork, 1500us},
                    {4s, ExecId{1}, 100, StackId{2}, {}, {}, WaitReason::kLock, 2s}};
    write_recording(path("phaseprof.db"), rows);
  }
};

TEST_F(WaitExports, StacksAreWeightedByMicrosecondsAndTakeFilters) {
  const std::string in_parse = "cc1plus;phase:parse;wait:network;main;Parser;read_[k] 251500\n";
  EXPECT_EQ(run("$PP export phaseprof.db --off-cpu --format folded"),
            in_parse + "cc1plus;wait:lock;main;Parser;read_[k] 2000000\n");
  EXPECT_EQ(run("$PP export phaseprof.db --off-cpu --format folded --phase parse"), in_parse);
  EXPECT_EQ(run("$PP export none.db --off-cpu --format folded"), "");
  EXPECT_EQ(folded().count("*"), 500);
}

TEST_F(WaitExports, FlameGraphsAndProfilesGiveTimesInsteadOfSamples) {
  EXPECT_THAT(run("$PP export phaseprof.db --off-cpu --format svg | xmllint -"),
              HasSubstr("wait:lock (2.00 s, 88.83%)"));
  EXPECT_THAT(run("$PP export phaseprof.db --off-cpu --format pprof -o waits.gz; "
                  "go tool pprof -top waits.gz 2>&1"),
              testing::AllOf(HasSubstr("Type: off_cpu"), HasSubstr("2251.50ms total")));
  expect_error("$PP export phaseprof.db --off-cpu --format trace", 2,
               "choose folded, svg or pprof");
}

}  // namespace
}  // namespace phaseprof::test
