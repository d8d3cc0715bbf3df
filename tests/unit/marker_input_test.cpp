#include "base/error.h"
#include "probes/hit_budget.h"
#include "probes/marker_file.h"
#include "probes/marker_flag.h"
#include "probes/presets.h"
#include "tests/support/shell.h"

namespace phaseprof {
namespace {

using namespace std::chrono_literals;

TEST(MarkerFlags, SplitIntoBinarySymbolAndName) {
  const std::vector<std::array<std::string, 4>> cases = {
      {"parse", "", "parse", "parse"},
      {"a::b::parse=Parsing", "", "a::b::parse", "Parsing"},
      {"./tool:a::parse(int)=x=y", "./tool", "a::parse(int)", "x=y"},
      {"link:cmd/link/internal/ld.(*Link).loadlib", "link", "cmd/link/internal/ld.(*Link).loadlib",
       "cmd/link/internal/ld.(*Link).loadlib"},
      {"A::operator===equal", "", "A::operator==", "equal"},
      {"A::operator=(A const&)", "", "A::operator=(A const&)", "A::operator=(A const&)"},
      {"name[abi:cxx11]", "", "name[abi:cxx11]", "name[abi:cxx11]"}};
  for (const auto& [text, binary, symbol, name] : cases) {
    const Marker marker = parse_marker_flag(MarkerKind::kSpan, "--phase", text);
    EXPECT_THAT((std::array{marker.binary, marker.symbols.at(0), marker.name}),
                testing::ElementsAre(binary, symbol, name));
  }
  for (const char* bad : {"", "tool:", ":parse", "parse="}) {
    EXPECT_THROW(parse_marker_flag(MarkerKind::kSpan, "--phase", bad), Error) << bad;
  }
}

TEST(MarkerFiles, MayHaveAByteOrderMarkAndCarriageReturns) {
  const MarkerSet set = parse_marker_file(
      "\xef\xbb\xbf[[marker]]\r\nbinary = 'bin/tool'\r\nsymbol = 'parse'\r\ncategory = "
      "'frontend'\r\n",
      "/etc/m.toml");
  ASSERT_EQ(set.markers.size(), 1);
  EXPECT_EQ(set.markers[0].binary, "/etc/bin/tool");
  EXPECT_EQ(set.markers[0].name, "parse");
  EXPECT_EQ(set.markers[0].category, "frontend");
}

TEST(MarkerFiles, EveryFaultHasItsFileAndLine) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"[[marker]]\nsymbol = 'a\n", "m.toml:2"},
      {"[[marker]]\nsymbol = 'a'\nsymbl = 'b'", "m.toml:3: unknown key 'symbl'"},
      {"\n[[marker]]\nname = 'a'", "m.toml:2: a marker needs either"},
      {"[[marker]]\nsymbol = 'a'\n\ncategory = 'parsing'",
       "m.toml:4: 'category' has a bad value; choose one of preprocess"},
      {"[[marker]]\nsymbol = 7", "m.toml:2: 'symbol' has a bad value"},
      {"[[marker]]\nmatch = []", "m.toml:2: 'match' has a bad value"},
      {"[marker]\nsymbol = 'a'", "double brackets"},
      {"[[marker]]\nsymbol = 'a'\nname_from = { argument = 7 }",
       "m.toml:3: 'argument' has a bad value"},
      {"[[tool]]\nnames = ['a']", "m.toml:1: 'category' is missing"},
      {"\xff\xfe[", "save it as UTF-8"}};
  for (const auto& each : cases) {
    EXPECT_THAT([&each] { parse_marker_file(each.first, "m.toml"); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(each.second)));
  }
}

TEST(Presets, AreOnByDefaultAndCanBeChosenSingly) {
  std::vector<std::string> names;
  for (const Preset& preset : select_presets(true, {}).presets) {
    names.push_back(preset.name);
  }
  EXPECT_THAT(names,
              testing::UnorderedElementsAre("gcc", "as", "ld", "clang", "lld", "rustc", "go"));
  EXPECT_EQ(select_presets(false, {"lld"}).presets.size(), 1);
  EXPECT_TRUE(select_presets(false, {}).markers.empty());
}

TEST(HitBudgets, AllowABurstAndASteadyRateButNotMore) {
  HitBudget budget(100);
  EXPECT_TRUE(budget.spend(500, 0s));
  EXPECT_TRUE(budget.spend(1000, 10s));
  EXPECT_FALSE(budget.spend(101, 1s));
  HitBudget rested(100);
  EXPECT_TRUE(rested.spend(0, 1h));
  EXPECT_FALSE(rested.spend(700, 1s));
}

}  // namespace
}  // namespace phaseprof
