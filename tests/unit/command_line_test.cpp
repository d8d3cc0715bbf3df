// What is read from command lines, and what is hidden in them.
#include <gmock/gmock.h>

#include "base/error.h"
#include "base/size.h"
#include "steps/secrets.h"
#include "steps/tool_use.h"

namespace phaseprof::test {
namespace {

using Role = ToolUse::Role;

ToolUse use_of(const std::string& tool, const std::string& line) {
  return read_tool_use(tool, split_words(line, true), 8);
}

std::string masked(const std::string& line) {
  return join_words(masked_words(std::vector<std::string>{"/bin/sh", "-c", line}));
}

TEST(CommandLines, CompilersAndLinkersNameTheirOutputAndSource) {
  for (const auto& [tool, line, output, source] : std::initializer_list<std::array<std::string, 4>>{
           {"g++", "c++ -include pch.h -MT x -MF x.d -o 'out dir/a.o' -c src/a.cpp", "out dir/a.o",
            "src/a.cpp"},
           {"gcc", "cc -c src/a.c", "a.o", "src/a.c"},
           {"gcc", "cc -S -oa.asm a.c", "a.asm", "a.c"},
           {"clang", "clang a.o b.o -l m", "a.out", ""},
           {"ld.bfd", "ld -m elf_x86_64 --output=prog a.o", "prog", ""},
           {"ar", "ar qc lib/liba.a a.o", "lib/liba.a", ""},
           {"ccache", "/usr/bin/ccache /usr/bin/g++-12 -c a.cc -o a.o", "a.o", "a.cc"},
           {"ccache", "/usr/lib/ccache/gcc -c a.c", "a.o", "a.c"},
           {"python3", "python3 gen.py -o made.h", "made.h", ""},
           {"dash", "gen 2> errors > made.h && true", "made.h", ""}}) {
    const ToolUse use = use_of(tool, line);
    EXPECT_EQ(use.output, output) << line;
    EXPECT_EQ(use.source, source) << line;
  }
  EXPECT_EQ(use_of("ccache", "ccache /usr/bin/g++-12 -c a.cc").tool, "g++");
}

TEST(CommandLines, QuestionsAndBookkeepingAreNoWork) {
  for (const auto& [tool, line] : std::initializer_list<std::array<std::string, 2>>{
           {"gcc", "gcc --version"},
           {"gcc", "gcc -c -x c /dev/null -o /dev/null"},
           {"rustc", "rustc -vV"},
           {"rustc", "rustc - --crate-name ___ --print=file-names"},
           {"go-compile", "compile -V=full"},
           {"ccache", "ccache -s"},
           {"cmake", "cmake -E cmake_echo_color --green Building"}}) {
    EXPECT_EQ(use_of(tool, line).role, Role::kChore) << line;
  }
}

TEST(CommandLines, DriversSayHowManySlotsTheyHave) {
  EXPECT_EQ(use_of("make", "make").slots, 1);
  EXPECT_EQ(use_of("make", "make -j 3 all").slots, 3);
  EXPECT_EQ(use_of("make", "make --jobs=5").slots, 5);
  EXPECT_EQ(use_of("make", "make -j all").slots, ToolUse::kUnlimitedSlots);
  EXPECT_EQ(use_of("ninja", "ninja").slots, 10);
  EXPECT_EQ(use_of("cargo", "cargo build -j4").slots, 4);
  EXPECT_EQ(use_of("go", "go build -p 2").slots, 2);
}

TEST(CommandLines, SecretLookingValuesAreMasked) {
  for (const char* line :
       {"tool --password hunter2", "tool --api-key=hunter2", "GITHUB_TOKEN=hunter2 make",
        "cc '-DSECRET=\"a hunter2\"'", "git clone https://me:hunter2@example.org/x",
        "curl -H 'Authorization: Bearer hunter2'", "curl -u me:hunter2", "push ghp_hunter2",
        "sh -c 'login --token hunter2'", "get 'https://example.org/?a=1&access_token=hunter2'",
        "tool --db-password=hunter2", R"(post '{"secret": "hunter2"}')"}) {
    EXPECT_THAT(masked(line), testing::AllOf(testing::HasSubstr("***"),
                                             testing::Not(testing::HasSubstr("hunter2"))));
  }
  const std::string plain = "cc -Itoken -c token.c -lkey keys.c -o token.o -DX=1 && ls 'a b' > out";
  EXPECT_EQ(masked(plain), plain);
}

TEST(CommandLines, SizesAreInPowersOf1024) {
  EXPECT_EQ(parse_size("1.5G"), int64_t{3} << 29);
  EXPECT_EQ(parse_size("8MiB"), 8 << 20);
  EXPECT_EQ(parse_size("2kb"), 2048);
  EXPECT_EQ(parse_size("77"), 77);
  for (const char* bad : {"", "G", "-1G", "0", "8 gigs", "nan", "1e30T"}) {
    EXPECT_THROW(parse_size(bad), Error) << bad;
  }
}

}  // namespace
}  // namespace phaseprof::test
