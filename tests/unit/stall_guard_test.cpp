#include "files/stall_guard.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <thread>

#include "base/error.h"
#include "files/file_table.h"
#include "tests/support/shell.h"

namespace phaseprof::test {
namespace {

constexpr Subject kHung{Subject::Kind::kDevice, 1};
constexpr Subject kHealthy{Subject::Kind::kDevice, 2};

// Reading from an empty pipe blocks just as reading from a hung file system does.
class Stalls : public testing::Test {
 protected:
  Stalls() {
    std::array<int, 2> ends{};
    EXPECT_EQ(pipe2(ends.data(), O_CLOEXEC), 0);
    reader_ = guard_->adopt(kHung, "/hung/tool", Fd(ends[0]));
    writer_ = Fd(ends[1]);
  }

  std::optional<std::string> read_byte() const {
    return with_deadline(reader_, [](int descriptor) { return read_rest(descriptor, 1); });
  }

  // The writing end of a pipe reports an error once the reading end is closed.
  bool is_closed_within(int milliseconds) const {
    pollfd broken{writer_.get(), 0, 0};
    return poll(&broken, 1, milliseconds) == 1;
  }

  std::shared_ptr<StallGuard> guard_ = std::make_shared<StallGuard>();
  Fd reader_;
  Fd writer_;
};

TEST_F(Stalls, OnlyTheStalledSubjectIsRefusedAndOnlyUntilItAnswers) {
  EXPECT_EQ(read_byte(), std::nullopt);
  const auto runs = std::make_shared<std::atomic<int>>();
  const auto count = [runs] { return ++*runs; };
  EXPECT_EQ(guard_->run(kHung, "/hung/other", count), std::nullopt);
  EXPECT_EQ(guard_->run(kHealthy, "/healthy/tool", count), 1);
  EXPECT_THAT(guard_->take_warnings(), testing::ElementsAre(testing::HasSubstr("/hung/tool")));
  ASSERT_TRUE(write_all(writer_.get(), "ab"));
  while (guard_->is_stalled(kHung)) {
    std::this_thread::yield();
  }
  EXPECT_EQ(read_byte(), "b");
}

TEST_F(Stalls, ADescriptorKeepsItsNumberUntilTheStuckOperationEnds) {
  const int number = reader_.get();
  EXPECT_EQ(read_byte(), std::nullopt);
  reader_.reset();
  guard_->finish();
  EXPECT_NE(fcntl(number, F_GETFD), -1);
  ASSERT_TRUE(write_all(writer_.get(), "a"));
  EXPECT_TRUE(is_closed_within(60'000));
}

TEST_F(Stalls, ASubjectThatIsAlwaysSlowIsRefusedAtTimes) {
  const auto slow = [] {
    std::this_thread::sleep_for(StallGuard::kDeadline * 3 / 4);
    return true;
  };
  int answers = 0;
  while (answers < 20 && guard_->run(kHealthy, "/slow/tool", slow)) {
    ++answers;
  }
  EXPECT_LT(answers, 20);
}

TEST_F(Stalls, AnExceptionReachesTheCaller) {
  EXPECT_THROW(guard_->run(kHealthy, "/tool", []() -> int { throw Error("failed", "retry"); }),
               Error);
}

using OpeningByPath = ShellTest;

TEST_F(OpeningByPath, OnlyTheVeryVersionIsOpened) {
  write("tool", "first");
  const struct stat status = status_of(open_file(path("tool"), O_PATH));
  const FileVersion version{{0, status.st_ino}, to_nanos(status.st_ctim).count(), 5};
  FileTable files;
  EXPECT_EQ(read_rest(files.open_by_path(version, nullptr, path("tool")).get(), 10), "first");
  run("printf other >new; touch -r tool new; mv new tool");
  EXPECT_FALSE(files.open_by_path(version, nullptr, path("tool")));
}

}  // namespace
}  // namespace phaseprof::test
