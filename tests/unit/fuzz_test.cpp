#include <filesystem>
#include <random>

#include "tests/fuzz/targets.h"
#include "tests/support/shell.h"

namespace phaseprof::test {
namespace {

// Each once crashed or hung its target.
TEST(FuzzFindings, GetAnAnswerOrAnError) {
  int inputs = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(source_path("tests/fuzz/findings"))) {
    if (entry.is_regular_file()) {
      const fuzz::Target target =
          fuzz::targets().at(entry.path().parent_path().filename().string());
      EXPECT_NO_THROW(fuzz::run(target, read_file(entry.path()).value())) << entry.path();
      ++inputs;
    }
  }
  EXPECT_GT(inputs, 0);
}

// Else the fuzzer would try nothing but a refusal.
TEST(FuzzTargets, AcceptSoundInput) {
  EXPECT_TRUE(fuzz::run(fuzz::elf, read_file(fixture_path("chain")).value()));
  EXPECT_TRUE(fuzz::run(fuzz::rows, ""));
  EXPECT_TRUE(fuzz::run(fuzz::toml, "frequency = 49"));
  EXPECT_TRUE(fuzz::run(fuzz::request, "phaseprof 1\nfrequency 49"));
  EXPECT_FALSE(fuzz::run(fuzz::recording, "none"));
}

// Small numbers make pointers that lead somewhere, and blobs that overlap.
TEST(FuzzTargets, AJvmOfRandomBytesGetsAnAnswerOrAnError) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the test must be repeatable.
  for (int trial = 0; trial < 200; ++trial) {
    std::string input(512, '\0');
    for (size_t at = 0; at < input.size(); at += at < 48 ? 1 : 8) {
      input[at] = static_cast<char>(random() % 3 == 0 ? 0 : random() % 32 * 8);
    }
    EXPECT_NO_THROW(fuzz::run(fuzz::runtimes, input)) << trial;
  }
}

}  // namespace
}  // namespace phaseprof::test
