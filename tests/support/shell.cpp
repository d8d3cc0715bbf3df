#include "tests/support/shell.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "base/exit_status.h"
#include "base/fd.h"

namespace phaseprof::test {

std::string program_path() {
  const char* other = secure_getenv("PHASEPROF_TEST_PROGRAM");
  return other != nullptr ? other : BUILD_FOLDER "/phaseprof";
}

std::string fixture_path(const std::string& name) {
  return BUILD_FOLDER "/tests/bin/fixtures/" + name;
}

std::string source_path(const std::string& name) {
  return SOURCE_FOLDER "/" + name;
}

bool is_in_guest() {
  return secure_getenv("PHASEPROF_TEST_GUEST") != nullptr;
}

ShellTest::ShellTest() : folder_("/var/tmp/phaseprof-test-XXXXXX") {
  if (mkdtemp(folder_.data()) == nullptr || chmod(folder_.c_str(), 0777) != 0) {
    throw system_error("cannot make a folder", errno);
  }
}

ShellTest::~ShellTest() {
  if (HasFailure()) {
    std::cout << "This test's files are kept in " << folder_ << "\n";
    return;
  }
  std::error_code failure;
  std::filesystem::remove_all(folder_, failure);
}

std::string ShellTest::read(const std::string& name) const {
  const std::optional<std::string> text = read_file(path(name), size_t{1} << 30);
  if (!text) {
    throw system_error("cannot read " + name, errno);
  }
  return *text;
}

void ShellTest::write(const std::string& name, const std::string& contents) const {
  std::ofstream(path(name), std::ios::binary) << contents;
}

Outcome ShellTest::attempt(const std::string& script) const {
  write(".script", fmt::format("export PP='{}' FIX='{}' SRC='{}/tests/fixtures'\n"
                               ". \"$SRC/../support/prelude.sh\"\n{}\n",
                               program_path(), fixture_path("."), SOURCE_FOLDER, script));
  const std::string command =
      fmt::format("cd '{}' && exec timeout -k 5 {} bash .script </dev/null >.out 2>.err", folder_,
                  script_limit_seconds_);
  const pid_t pid = fork();
  if (pid == 0) {
    setsid();
    closefrom(STDERR_FILENO + 1);
    execl("/bin/sh", "sh", "-c", command.c_str(), nullptr);
    _exit(kStatusNotFound);
  }
  // While it has not been reaped, the number of its group cannot become somebody else's.
  siginfo_t ended{};
  waitid(P_PID, pid, &ended, WEXITED | WNOWAIT);
  kill(-pid, SIGKILL);
  int status = 0;
  waitpid(pid, &status, 0);
  return {shell_status(status), read(".out"), read(".err")};
}

std::string ShellTest::run(const std::string& script) const {
  const Outcome outcome = attempt(script);
  if (outcome.status != 0) {
    throw Error(
        fmt::format("status {} from:\n{}\n{}{}", outcome.status, script, outcome.out, outcome.err));
  }
  return outcome.out;
}

void ShellTest::expect_error(const std::string& script, int status, const std::string& text) const {
  SCOPED_TRACE(script);
  const Outcome outcome = attempt(script);
  EXPECT_EQ(outcome.status, status);
  EXPECT_THAT(outcome.err, testing::HasSubstr(text));
  EXPECT_THAT(outcome.err, testing::MatchesRegex("phaseprof: [^\n]+; [^\n]+\n"));
}

}  // namespace phaseprof::test
