// What code that had taken over the parser could do.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <functional>

#include "base/fd.h"
#include "sandboxed/confine.h"
#include "tests/support/shell.h"

namespace phaseprof::test {
namespace {

class Sandbox : public ShellTest {
 protected:
  static bool succeeds(const std::function<bool()>& action, bool is_confined) {
    const pid_t child = fork();
    if (child == 0) {
      if (is_confined) {
        confine_process();
      }
      _exit(action() ? 0 : 1);
    }
    int status = 0;
    waitpid(child, &status, 0);
    EXPECT_TRUE(WIFEXITED(status));
    return status == 0;
  }

  static bool is_forbidden(const std::function<bool()>& action) {
    return succeeds(action, false) && !succeeds(action, true);
  }

  static bool can_map(size_t bytes, int protection) {
    return mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) !=
           MAP_FAILED;
  }
};

TEST_F(Sandbox, ReadsTheFilesThatItIsGivenAndCanReachNothingElse) {
  write("given", "text");
  const Fd given = open_file(path("given"), O_RDWR);
  std::array<uint8_t, 4> bytes{};
  EXPECT_TRUE(succeeds([&] { return read_at(given.get(), 0, bytes) == bytes.size(); }, true));
  EXPECT_TRUE(is_forbidden([&] { return static_cast<bool>(open_file(path("given"), O_RDONLY)); }));
  EXPECT_TRUE(is_forbidden([] { return socket(AF_UNIX, SOCK_STREAM, 0) >= 0; }));
  EXPECT_TRUE(is_forbidden([] { return fork() >= 0; }));
  EXPECT_TRUE(is_forbidden([] { return execl("/bin/true", "true", nullptr) == 0; }));
  EXPECT_TRUE(is_forbidden([] { return kill(0, 0) == 0; }));
  EXPECT_TRUE(is_forbidden([] { return can_map(4096, PROT_READ | PROT_EXEC); }));
#ifndef PHASEPROF_SANITIZED
  EXPECT_TRUE(is_forbidden([&] { return write_all(given.get(), "more"); }));
  EXPECT_TRUE(is_forbidden([] { return can_map(size_t{2} << 30, PROT_READ | PROT_WRITE); }));
#endif
}

}  // namespace
}  // namespace phaseprof::test
