// Durations, names and globs that are easy to write wrongly must work, or be refused or warned of.
#include <fmt/format.h>

#include "base/duration.h"
#include "base/error.h"
#include "probes/marker_file.h"
#include "probes/marker_flag.h"
#include "service/config.h"
#include "tests/support/shell.h"

namespace phaseprof::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

TEST(Durations, MayBeGivenInDaysAndWeeks) {
  EXPECT_EQ(parse_duration("7d"), 168h);
  EXPECT_EQ(parse_duration("1.5d"), 36h);
  EXPECT_EQ(parse_duration("2w"), 336h);
  EXPECT_EQ(parse_duration("1w2d3h4m5ms"), 168h + 48h + 3h + 4min + 5ms);
  for (const char* bad : {"d", "0d", "-1d", "1d2", "1dd", "7 d", "7days", "1d-1h", "600w", "1y"}) {
    EXPECT_THAT([bad] { parse_duration(bad); }, ThrowsMessage<Error>(HasSubstr("units"))) << bad;
  }
}

TEST(Times, MayBeDaysAndWeeksAgo) {
  const auto hours_ago = [](const char* text) {
    return to_seconds(now(CLOCK_REALTIME) - parse_time(text)) / 3600;
  };
  EXPECT_NEAR(hours_ago("2d"), 48, 0.1);
  EXPECT_NEAR(hours_ago("-1w1h"), 169, 0.1);
  EXPECT_THROW(parse_time("7"), Error);
}

class ConfigInput : public ShellTest {
 protected:
  Config config_of(const std::string& text) const {
    write("c.toml", text);
    return read_config({path("c.toml")});
  }
};

TEST_F(ConfigInput, KeepForWithAUnitIsTakenAsWritten) {
  for (const auto& [text, age] : {std::pair{"7d", Nanos(168h)}, {"168h", 168h}, {"7s", 7s}}) {
    const Config config = config_of(fmt::format("keep_for = '{}'", text));
    EXPECT_EQ(config.retention.age, age);
    EXPECT_THAT(config.warnings, IsEmpty());
  }
}

TEST_F(ConfigInput, ASmallKeepForWithoutAUnitDeletesNothingAndALargeOneIsStillSeconds) {
  for (const char* text : {"7", "168", "720"}) {
    const Config config = config_of(fmt::format("keep_for = '{}'", text));
    EXPECT_EQ(config.retention.age, Nanos::max());
    EXPECT_THAT(config.warnings, ElementsAre(HasSubstr("c.toml:1: keep_for has no unit")));
  }
  EXPECT_EQ(config_of("keep_for = '604800'").retention.age, 168h);
  EXPECT_THAT(run("$PP serve --check --config c.toml 2>&1"),
              HasSubstr("warning: c.toml:1: keep_for has no unit, so it is read as seconds"));
}

TEST_F(ConfigInput, SpacesAroundNamesAreDropped) {
  const Config config = config_of(
      "cgroup = ' a/b '\n[markers]\ndefault_presets = false\npresets = [' lld']\n"
      "[owner.variables]\nrepository = 'REPO '");
  EXPECT_EQ(config.cgroup, "a/b");
  EXPECT_EQ(config.markers.presets.size(), 1);
  EXPECT_THAT(config.owners.variables, ElementsAre("REPO"));
}

TEST_F(ConfigInput, AMarkerForAMissingFileOrWithADeadGlobIsWarnedOf) {
  write("m.toml",
        "[[marker]]\nbinary = 'bin/typo'\nsymbol = 'f'\n"
        "[[marker]]\nbinary = 'bin/later'\nsymbol = 'f'\noptional = true\n"
        "[[tool]]\nnames = ['clang', 'clang++']\ncategory = 'frontend'");
  EXPECT_THAT(config_of("[markers]\nfiles = ['m.toml']").warnings,
              ElementsAre(HasSubstr("m.toml:9: 'clang++' can never match"),
                          HasSubstr("m.toml:1: there is no file")));
}

TEST(MarkerFiles, SpacesAroundNamesAndGlobsAreDropped) {
  const MarkerSet set = parse_marker_file(R"(
      [[marker]]
      binary = " other | my tool |"
      symbol = " f(int, int) "
      name = " work "
      tools = [" a", "b | c", " "]
      [[marker]]
      binary = " bin/tool "
      match = ["a* ", " b*"]
      [[tool]]
      names = "protoc "
      category = "frontend"
      phase = " generate")",
                                          "/etc/m.toml");
  EXPECT_EQ(set.markers.at(0).binary, "other|my tool");
  EXPECT_THAT(set.markers.at(0).symbols, ElementsAre("f(int, int)"));
  EXPECT_EQ(set.markers.at(0).name, "work");
  EXPECT_THAT(set.markers.at(0).tools, ElementsAre("a", "b", "c"));
  EXPECT_EQ(set.markers.at(1).binary, "/etc/bin/tool");
  EXPECT_THAT(set.markers.at(1).symbols, ElementsAre("a*", "b*"));
  EXPECT_THAT(set.tools.at(0).tools, ElementsAre("protoc"));
  EXPECT_EQ(set.tools.at(0).phase, "generate");
}

TEST(MarkerFiles, WhatCanNeverMatchIsRefused) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"binary = ' '", "other than spaces"},
      {"binary = ' | '", "no name between the bars"},
      {"binary = 'cc1, cc1plus'", "not a comma"},
      {"binary = 'cc1{,plus}'", "only * and ? are special"},
      {"binary = 'tool-[0-9]'", "only * and ? are special"},
      {"binary = '/opt/*/tool'", "mean nothing in a path"},
      {"binary = 'bin/a | b'", "mean nothing in a path"},
      {"binary = '~/bin/tool'", "mean nothing in a path"},
      {"tools = ['']", "other than spaces"},
      {"tools = ['/usr/bin/as']", "without its directory"},
      {"tools = ['gcc-12']", "known by the name 'gcc'"}};
  for (const auto& each : cases) {
    EXPECT_THAT(
        [&each] { parse_marker_file("[[marker]]\nsymbol = 'f'\n" + each.first, "m.toml"); },
        ThrowsMessage<Error>(testing::AllOf(HasSubstr("m.toml:3"), HasSubstr(each.second))));
  }
  EXPECT_THROW(parse_marker_file("[[tool]]\nnames = []\ncategory = 'link'", "m.toml"), Error);
}

TEST(MarkerFlags, SpacesAroundThePartsAreDroppedAndWhatCanNeverMatchIsRefused) {
  const auto parts_of = [](const char* text) {
    const Marker marker = parse_marker_flag(MarkerKind::kSpan, "--phase", text);
    return std::array{marker.binary, marker.symbols.at(0), marker.name};
  };
  EXPECT_THAT(parts_of(" a | b : f = my phase "), ElementsAre("a|b", "f", "my phase"));
  EXPECT_THAT(parts_of("A::operator== = equal"), ElementsAre("", "A::operator==", "equal"));
  EXPECT_THAT(parts_of("A::operator== "), ElementsAre("", "A::operator==", "A::operator=="));
  for (const char* bad : {" ", " :f", "tool: ", "f= ", "bin/*:f", "|:f"}) {
    EXPECT_THROW(parts_of(bad), Error) << bad;
  }
}

}  // namespace
}  // namespace phaseprof::test
