// What the service keeps on disk when something has gone wrong.
#include "service/state_directory.h"

#include "base/error.h"
#include "tests/support/example.h"
#include "tests/support/shell.h"

namespace phaseprof::test {
namespace {

using StateDirectoryFaults = ShellTest;

TEST_F(StateDirectoryFaults, AWindowThatCouldNotBeReadIsNotPublished) {
  StateDirectory state(path("state"));
  Rows rows = example_rows();
  rows.processes.clear();
  EXPECT_THAT([&] { state.write_window({}, rows); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("failed its check")));
  EXPECT_EQ(run("ls -A state"), "token\n");
}

TEST_F(StateDirectoryFaults, AFileThatAKilledServiceWasPublishingIsRemoved) {
  run("mkdir state; touch state/.phaseprof-1-2 state/.other");
  const StateDirectory state(path("state"));
  EXPECT_EQ(run("ls -A state | xargs"), ".other token\n");
}

}  // namespace
}  // namespace phaseprof::test
