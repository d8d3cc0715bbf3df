#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

namespace phaseprof::test {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

std::string program_path();
std::string fixture_path(const std::string& name);
std::string source_path(const std::string& name);
// An emulated guest's speed says nothing, so durations are not asserted there.
bool is_in_guest();

// A test that works in a folder of its own, which anybody may write to.
class ShellTest : public testing::Test {
 public:
  ShellTest(const ShellTest&) = delete;
  ShellTest& operator=(const ShellTest&) = delete;

 protected:
  ShellTest();
  ~ShellTest() override;

  // Runs a bash script there, with a time limit, and then kills all that it has left behind.
  // It has $PP, the program; $FIX, the built fixtures; $SRC, their sources; and support/prelude.sh.
  Outcome attempt(const std::string& script) const;
  // Gives its output, and ends the test if it fails.
  std::string run(const std::string& script) const;
  // Expects that status, and one line on standard error that holds `text` and a remedy.
  void expect_error(const std::string& script, int status, const std::string& text) const;

  std::string path(const std::string& name) const { return folder_ + "/" + name; }
  std::string read(const std::string& name) const;
  void write(const std::string& name, const std::string& contents) const;

  int script_limit_seconds_ = is_in_guest() ? 3000 : 600;

 private:
  std::string folder_;
};

}  // namespace phaseprof::test
