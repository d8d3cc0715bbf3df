#include <fcntl.h>
#include <unistd.h>

#include "files/contents.h"
#include "naming/perf_map.h"
#include "tests/support/shell.h"

namespace phaseprof::test {
namespace {

class TargetFiles : public ShellTest {
 protected:
  LookupContext lookup_context() const {
    return {std::make_shared<Root>(Root{open_file(path("root"), O_PATH)}), getuid(), getgid(), 7};
  }
};

TEST_F(TargetFiles, NoLinkLeadsOutOfTheRootAndOnlyRegularFilesOpen) {
  run("mkdir root; echo secret >secret; echo own >root/secret; ln -s ../secret root/up; "
      "ln -s $PWD/secret root/out; mkfifo root/fifo");
  EXPECT_EQ(read_rest(open_as_target(lookup_context(), "/up").get(), 100), "own\n");
  EXPECT_FALSE(open_as_target(lookup_context(), "/out"));
  EXPECT_FALSE(open_as_target(lookup_context(), "/fifo"));
  const LookupContext host{std::make_shared<Root>(Root{open_file("/", O_PATH)}), getuid(),
                           getgid()};
  EXPECT_TRUE(open_as_target(host, path("root/out")));
  EXPECT_FALSE(open_as_target(host, "/dev/zero"));
  EXPECT_FALSE(open_as_target(host, "/proc/self/root" + path("secret")));
}

TEST_F(TargetFiles, APerfMapThatIsAFifoOrALinkOutOfTheRootNamesNothing) {
  run("mkdir -p root/tmp; echo '1000 20 secret' >secret");
  for (const std::string make : {"mkfifo", "ln -s $PWD/secret", "ln -s ../../secret"}) {
    run("rm -f root/tmp/*; " + make + " root/tmp/perf-7.map");
    PerfMap map;
    map.refresh(lookup_context());
    EXPECT_EQ(map.find(0x1000), nullptr) << make;
  }
}

TEST_F(TargetFiles, APerfMapIsReadAsItGrowsAndLaterCodeWins) {
  run(R"(mkdir -p root/tmp; printf '1000 20 first\nnonsense\n0x2000 0x10 two words\r\n1010 8 sec' >root/tmp/perf-7.map)");
  PerfMap map;
  map.refresh(lookup_context());
  EXPECT_THAT(map.find(0x101f), testing::Pointee(testing::Eq("first")));
  EXPECT_THAT(map.find(0x2000), testing::Pointee(testing::Eq("two words")));
  EXPECT_EQ(map.find(0x1020), nullptr);
  run("echo ond >>root/tmp/perf-7.map");
  map.refresh(lookup_context());
  EXPECT_THAT(map.find(0x1010), testing::Pointee(testing::Eq("second")));
  EXPECT_EQ(map.find(0x1000), nullptr);
}

}  // namespace
}  // namespace phaseprof::test
