#include "base/error.h"
#include "socket/request.h"
#include "tests/support/shell.h"

namespace phaseprof::test {
namespace {

TEST(SocketRequests, KeepEverySettingOnTheWayToTheService) {
  const RecordRequest request{.title = "make -j8 'a b'",
                              .frequency = 999,
                              .duration = std::chrono::seconds(90),
                              .memory_budget = int64_t{16} << 30,
                              .presets = {"gcc", "go-gc"},
                              .no_presets = true,
                              .no_causes = true,
                              .no_files = true,
                              .off_cpu = true};
  EXPECT_EQ(parse_request(request_text(request)), request);
  EXPECT_EQ(parse_request(request_text({.no_waits = true})), RecordRequest{.no_waits = true});
}

TEST(SocketRequests, ATitleCannotAddASetting) {
  EXPECT_EQ(parse_request(request_text({.title = "a\nno-files"})),
            RecordRequest{.title = "a?no-files"});
}

TEST(SocketRequests, AreRefusedIfAnythingIsUnknownOrOutOfRange) {
  EXPECT_THROW(parse_request(""), Error);
  EXPECT_THROW(parse_request("phaseprof 2\n"), Error);
  for (const std::string line :
       {"pid 1", "no-files 1", "frequency", "frequency 0", "frequency 1000", "frequency -1",
        "duration-ns 9223372036854775807", "memory-budget 9223372036854775808",
        "off-cpu\nno-waits"}) {
    EXPECT_THROW(parse_request("phaseprof 1\n" + line), Error) << line;
  }
  EXPECT_THROW(parse_request(request_text({.presets = std::vector<std::string>(33, "gcc")})),
               Error);
}

}  // namespace
}  // namespace phaseprof::test
