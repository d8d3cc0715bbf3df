#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using UsageMessages = ShellTest;

TEST_F(UsageMessages, ThereIsAVersionAndHelpWithExamples) {
  EXPECT_THAT(run("$PP --version"), testing::MatchesRegex("phaseprof [0-9]+\\.[0-9]+\\.[0-9]+\n"));
  for (const std::string command : {"", "record", "report", "export", "markers"}) {
    EXPECT_THAT(run("$PP " + command + " --help"),
                ContainsRegex("Examples:\n +(sudo )?phaseprof " + command));
  }
  EXPECT_EQ(attempt("$PP").status, 2);
}

TEST_F(UsageMessages, AMistakeGetsOneLineAndItsOwnStatus) {
  expect_error("$PP recrod", 2, "recrod");
  expect_error("$PP report", 2, "see phaseprof report --help");
  expect_error("$PP report file stepz", 2, "summary,phases,processes,steps");
  expect_error("$PP report file --format bench", 2, "is for phases");
  expect_error("$PP export file", 2, "--format");
  expect_error("$PP record", 125, "exactly one target");
  expect_error("$PP record --", 125, "exactly one target");
  expect_error("$PP record -p 1 -- true", 125, "exactly one target");
  expect_error("$PP record -F 0 -- true", 125, "--frequency");
  expect_error("$PP record -d soon -- true", 125, "write it like 30s");
  expect_error("$PP record --fold x -- true", 125, "--fold");
  expect_error("$PP record --allocs --cgroup some", 125, "use it with a command or -p");
}

TEST_F(UsageMessages, TheManPageHasEveryFlag) {
  EXPECT_EQ(run(R"script(tr -d '\\' <$SRC/../../packaging/phaseprof.1 >manual
      for command in $($PP --help | sed -n '/^Subcommands/,/^$/s/^  \([a-z]*\).*/\1/p'); do $PP $command --help; done |
        grep -o '^  [-a-zA-Z,]*--[-a-z]*' | grep -o -e '--.*' | sort -u >flags
      grep -q -e --scope-dir flags; while read -r flag; do grep -q -e "$flag" manual || echo "$flag"; done <flags)script"),
            "");
}

using MarkerLists = ShellTest;

TEST_F(MarkerLists, ShowThePresetsOfAToolAndOfItsLibraries) {
  EXPECT_THAT(
      run("$PP markers $(g++ -print-prog-name=cc1plus) c_parse_file"),
      ContainsRegex(
          "preset gcc +span +parse +cc1plus +c_parse_file.*span, mark +c_parse_file\\(\\)\n$"));
  EXPECT_THAT(run("$PP markers ld.bfd"), ContainsRegex("preset ld +span +final link +libbfd"));
  EXPECT_THAT(run("$PP markers as"), ContainsRegex("preset as +whole run +assemble"));
}

TEST_F(MarkerLists, ShowHeaderMarkersGoFunctionsAndRefusals) {
  EXPECT_THAT(run("$PP markers $FIX/annotated-g++"), ContainsRegex("phaseprof.h +scope +emit"));
  EXPECT_THAT(run("$PP markers $FIX/gopher 'main.*'"), HasSubstr("main.marked\n"));
  const Row garbled = parse_rows(run("$PP markers $FIX/phases 'garb*' --format json")).at(0);
  EXPECT_EQ(garbled.text("use"), "none");
  EXPECT_THAT(garbled.text("problem"), HasSubstr("does not decode"));
  expect_error("$PP markers $SRC/chain.c", 1,
               "is not a 64-bit program or library for this machine");
}

}  // namespace
}  // namespace phaseprof::test
