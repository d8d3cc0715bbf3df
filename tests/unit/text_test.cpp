#include "base/text.h"

#include <fnmatch.h>
#include <rapidcheck.h>

#include <nlohmann/json.hpp>

#include "base/duration.h"
#include "base/error.h"
#include "tests/support/shell.h"

namespace phaseprof {
namespace {

using namespace std::chrono_literals;

TEST(Text, AnyBytesBecomeUtf8WithoutControlCharacters) {
  EXPECT_TRUE(rc::check([](const std::vector<uint8_t>& bytes) {
    const std::string text = printable(std::string(bytes.begin(), bytes.end()));
    // The library throws on what is not UTF-8.
    RC_ASSERT(nlohmann::json::parse(nlohmann::json(text).dump()).get<std::string>() == text);
    RC_ASSERT(
        std::ranges::none_of(text, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }));
    RC_ASSERT(printable(text) == text);
  }));
}

TEST(Text, OtherScriptsAreKeptAndSurrogatesAreNot) {
  EXPECT_EQ(printable("naïve 解析 🦀"), "naïve 解析 🦀");
  EXPECT_EQ(printable("\xed\xa0\x80").find_first_not_of('?'), std::string::npos);
  EXPECT_EQ(shorten("解析解析解析", 3), "解析…");
}

TEST(Text, GlobsAgreeWithTheCLibrary) {
  EXPECT_TRUE(rc::check([] {
    const auto pattern =
        *rc::gen::resize(6, rc::gen::container<std::string>(rc::gen::element('a', 'b', '*', '?')));
    const auto text =
        *rc::gen::resize(8, rc::gen::container<std::string>(rc::gen::element('a', 'b')));
    RC_ASSERT(matches_glob(pattern, text) == (fnmatch(pattern.c_str(), text.c_str(), 0) == 0));
  }));
  EXPECT_TRUE(matches_glob("[no *]", "[no file]"));
}

TEST(Durations, TakeUnitsOrSecondsAndMustBeAboveZero) {
  EXPECT_EQ(parse_duration("250ms"), 250ms);
  EXPECT_EQ(parse_duration("1m30s"), 90s);
  EXPECT_EQ(parse_duration("1.5"), 1500ms);
  for (const char* bad : {"", "0", "-1s", "soon", "5 s", "inf", "1e99"}) {
    EXPECT_THROW(parse_duration(bad), Error) << bad;
  }
}

}  // namespace
}  // namespace phaseprof
