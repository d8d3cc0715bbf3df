// The oldest and newest compilers, named by --toolchain and never on the PATH.
#include <fmt/format.h>

#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

struct NamedToolchain {
  const char* name;
  const char* find_compiler;  // A shell command that prints the path of the C++ compiler.
  const char* tool;
  const char* phase;
};

class PeerToolchains : public ProfileTest, public testing::WithParamInterface<NamedToolchain> {};

INSTANTIATE_TEST_SUITE_P(
    Peer, PeerToolchains,
    testing::Values(NamedToolchain{"OldestGcc", "echo /usr/bin/g++", "cc1plus", "parse"},
                    NamedToolchain{"NewestGcc", "echo $(newest_gcc)/bin/g++", "cc1plus", "parse"},
                    NamedToolchain{"OldestClang", "echo $(debian_clang $oldest_clang)/clang++",
                                   "clang", "compile"},
                    NamedToolchain{"NewestClang", "echo $(debian_clang $newest_clang)/clang++",
                                   "clang", "compile"}),
    [](const auto& each) { return each.param.name; });

TEST_P(PeerToolchains, TheFirstRunHasExactPhasesCausesAndWholeStacks) {
  const auto& [name, find_compiler, tool, phase_name] = GetParam();
  write(
      "words.cc",
      "#include <regex>\nbool has(const char* s) { return std::regex_match(s, std::regex(s)); }\n");
  run(fmt::format(R"sh(compiler=$(bash -c '. $SRC/../../scripts/lib/common.sh; {}')
      top=${{compiler%/bin/*}}  # Debian's clang 14 has no run path for its libraries.
      $PP record -q -F 2999 --toolchain $top -- sh -c "LD_LIBRARY_PATH=$top/lib $compiler -S words.cc")sh",
                  find_compiler));
  // On a busy machine, this rate can fill the buffer. That is counted, and is not the unwinder's
  // fault.
  const Folded stacks = folded(fmt::format("--tool {}", tool));
  const int64_t cut = stacks.count("*;[no *") + stacks.count("*;[truncated]*");
  EXPECT_LE(cut - summary()["degraded.stacks_dropped"],
            std::max<int64_t>(stacks.count("*") / 1000, 3))
      << stacks.excerpt("*;[no *");
  EXPECT_GE(stacks.count("*") - cut, 200);
  EXPECT_EQ(summary()["partial_runs"], 0);
  EXPECT_EQ(phase(phase_name, fmt::format("--tool {}", tool))["estimated"], 0);
  EXPECT_THAT(run("$PP report phaseprof.db headers"), testing::HasSubstr("regex"));
}

class NamedToolchains : public ProfileTest {
 protected:
  // A cross toolchain whose compiler proper is a fixture.
  void SetUp() override {
    write("markers.toml", "[[marker]]\nbinary = 'arm-none-eabi-gcc'\nsymbol = 'middle'\n");
    run("mkdir -p sdk-2/bin; cp $FIX/chain sdk-2/bin/arm-none-eabi-gcc");
  }
};

TEST_F(NamedToolchains, TheServiceProbesTheFirstRunOfOneInItsConfig) {
  write("service.toml", R"([markers]
      default_presets = false
      files = ["markers.toml"]
      toolchains = ["sdk-*", "later"])");
  run(R"(make_group; start_service --window 1s
         in_group sdk-2/bin/arm-none-eabi-gcc 100
         wait_until metric_reaches 'tool_runs_total.*gcc' 1; stop_service)");
  recording_ = "state";
  EXPECT_EQ(phase("middle")["estimated"], 0);
  EXPECT_THAT(read("service.log"), testing::HasSubstr("no compiler or linker in 'later'"));
  EXPECT_THAT(read("service.log"), testing::Not(testing::HasSubstr("linker in 'sdk")));
}

TEST_F(NamedToolchains, RecordRefusesAFolderWithoutOne) {
  expect_error("mkdir empty; record --toolchain empty -- true", 125,
               "no compiler or linker in 'empty'");
  run("record --toolchain sdk-2 --toolchain sdk-2/bin --toolchain sdk-2/bin/*gcc -- true");
}

}  // namespace
}  // namespace phaseprof::test
