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

TEST(CommandLines, CompilesHaveTheSameHashIfTheyDefineTheSameMacros) {
  const auto hash = [](const std::string& flags) {
    return use_of("gcc", "gcc -c " + flags).macros_hash;
  };
  EXPECT_EQ(hash("-DA=1 -O2 a.c -o a.o"), hash("-D A=1 -Wall -O2 b.c -o b.o"));
  for (const char* other :
       {"-DA=2 -O2 a.c", "-DA=1 -O0 a.c", "-DA=1 -O2 -U B a.c", "-DA=1 -O2 -std=c11 a.c"}) {
    EXPECT_NE(hash("-DA=1 -O2 a.c"), hash(other)) << other;
  }
}

TEST(CommandLines, CompilersAndLinkersNameTheirOutputAndSource) {
  for (const auto& [tool, line, output, source] : std::initializer_list<std::array<std::string, 4>>{
           {"g++", "c++ -include pch.h -MT x -MF x.d -o 'out dir/a.o' -c src/a.cpp", "out dir/a.o",
            "src/a.cpp"},
           {"gcc", "cc -c src/a.c", "a.o", "src/a.c"},
           {"gcc", "cc -S -oa.asm a.c", "a.asm", "a.c"},
           {"g++", "g++ -x c++-header -c inc/all.h", "inc/all.h.gch", "inc/all.h"},
           {"clang", "clang++ --precompile m.cppm", "m.pcm", "m.cppm"},
           {"gcc", "gcc -E a.c", "", "a.c"},
           {"gcc", "gcc a.c b.c -o both", "both", ""},
           {"bash", "bash ../libtool --tag CC --mode=compile gcc -c a.c", "a.lo", "a.c"},
           {"clang", "clang a.o b.o -l m", "a.out", ""},
           {"ld.bfd", "ld -m elf_x86_64 --output=prog a.o", "prog", ""},
           {"ar", "ar qc lib/liba.a a.o", "lib/liba.a", ""},
           {"ar", "ar mPiT first.o all.a head.o", "all.a", ""},
           {"ccache", "/usr/bin/ccache /usr/bin/g++-12 -c a.cc -o a.o", "a.o", "a.cc"},
           {"ccache", "/usr/lib/ccache/gcc -c a.c", "a.o", "a.c"},
           {"cmake", "cmake -E cmake_symlink_library a.so.1.2 a.so.1 a.so", "a.so", ""},
           {"python3", "python3 gen.py -o made.h", "made.h", ""},
           {"dash", "gen 2 > made.h", "made.h", ""},
           {"dash", "gen 1>made.h 2>>errors", "made.h", ""},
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
  EXPECT_EQ(use_of("make", "make -skj8").slots, 8);
  EXPECT_EQ(use_of("make", "make -sj 8").slots, 8);
  EXPECT_EQ(use_of("make", "make -Cproj4 -f j8 -I -j9").slots, 1);
  EXPECT_EQ(use_of("make", "make -j2 --jobs 6").slots, 6);
  EXPECT_EQ(use_of("cargo", "cargo build --jobs=-2").slots, 6);
  EXPECT_EQ(use_of("ctest", "ctest --parallel 3").slots, 3);
  EXPECT_EQ(use_of("ninja", "ninja").slots, 10);
  EXPECT_EQ(use_of("cargo", "cargo build -j4").slots, 4);
  EXPECT_EQ(use_of("go", "go build -p 2").slots, 2);
}

TEST(CommandLines, AScriptIsKnownByItsNameButAShellLineThatStartsWithItIsNot) {
  EXPECT_EQ(use_of("bash", "/bin/bash -e ../configure --prefix=/usr").stage, Stage::kConfigure);
  EXPECT_EQ(use_of("python3.11", "python3 -m mesonbuild.mesonmain out").stage, Stage::kConfigure);
  EXPECT_EQ(use_of("dash", "sh -e -c ./configure").role, Role::kWrapper);
  EXPECT_EQ(
      read_tool_use("dash", split_words("sh configure && make", true), 1, {.is_shell_line = true})
          .role,
      Role::kWrapper);
}

TEST(CommandLines, ACrateFromARegistryIsNamedWithItsVersion) {
  const auto name_in = [](const std::string& directory) {
    return read_tool_use("rustc", split_words("rustc --crate-name proc_macro2 src/lib.rs", false),
                         1, {.directory = directory})
        .name;
  };
  EXPECT_EQ(name_in("/registry/proc-macro2-1.0.47"), "proc-macro2 v1.0.47");
  EXPECT_EQ(name_in("/work/proc-macro2"), "proc_macro2");
}

TEST(CommandLines, ADamagedOrCircularListOfTestsIsReadAsFarAsItGoes) {
  const std::string list =
      "add_test([=[a ]] b]=] \"/bin/t\" \"1\") # add_test(no t 1)\nsubdirs(.)\n"
      "add_test(c t 2)\nadd_test(d t 2)\n";
  for (size_t size = 0; size <= list.size(); ++size) {
    const Surroundings surroundings{
        .directory = "/b", .read_file = [&](const std::string&) { return list.substr(0, size); }};
    const TestNames names =
        read_tool_use("ctest", split_words("ctest", false), 1, surroundings).habits.list_tests();
    if (size >= list.find(')')) {
      EXPECT_EQ(names.find(std::vector<std::string>{"sh", "/bin/t", "1"}), "a ]] b");
    }
    if (size == list.size()) {
      EXPECT_EQ(names.find(std::vector<std::string>{"t", "2"}), "c or d");
    }
  }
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

TEST(CommandLines, ARedirectionKeepsItsDescriptors) {
  EXPECT_EQ(masked("make -j 2 >log 2>&1|tee x2>y; echo no >&2"),
            "make -j 2 > log 2>&1 | tee x2 > y ; echo no >&2");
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
