// The decisions about probes that need no kernel.
#include <gmock/gmock.h>

#include <cerrno>

#include "capture/tracefs.h"
#include "gate/process_view.h"
#include "probes/marker_budgets.h"

namespace phaseprof::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

// As lld lays a library out: its segments share their first and last pages of the file.
constexpr std::string_view kLoaded =
    "1000-3000 r--p 00000000 fe:00 7 /lib/my tool.so\n"
    "3000-9000 r-xp 00001000 fe:00 7 /lib/my tool.so\n"
    "9000-b000 r--p 00006000 fe:00 7 /lib/my tool.so\n"
    "b000-c000 rw-p 00000000 00:00 0 [heap]\n"
    "d000-e000 r-xp 00001000 fe:00 8 /lib/ld-linux-x86-64.so.2\n"
    "e000-f000 r-xp 00001000 fe:00 9 /lib/ld-musl-x86_64.so.1\n";

FileUse use_with(const std::string& more) {
  return use_of_file(parse_file_mappings(std::string(kLoaded) + more), 7);
}

TEST(GateMappings, AFileThatIsMappedOnlyByItsLoaderMayBeProbed) {
  EXPECT_EQ(use_with(""), FileUse::kCode);
  EXPECT_EQ(use_with("20000-29000 r--s 00000000 fe:00 7 /lib/my tool.so\n"), FileUse::kCode)
      << "the kernel puts no breakpoints into shared mappings";
  EXPECT_EQ(use_of_file(parse_file_mappings(kLoaded), 70), FileUse::kNone);
}

TEST(GateMappings, AnyOtherPrivateMappingOfItsCodeForbidsProbes) {
  EXPECT_EQ(use_with("20000-29000 r--p 00000000 fe:00 7 /lib/my tool.so\n"), FileUse::kData);
  EXPECT_EQ(use_with("20000-22000 r--p 00003000 fe:00 7 /lib/my tool.so\n"), FileUse::kData);
  EXPECT_EQ(use_with("20000-21000 r-xp 00003000 fe:00 7 /lib/my tool.so\n"), FileUse::kData);
  EXPECT_EQ(use_of_file(parse_file_mappings("1000-9000 r--p 00000000 fe:00 7 /tool\n"), 7),
            FileUse::kData);
}

TEST(GateMappings, OnlyGlibcsLoaderIsKnownToOpenFilesJustToRunThem) {
  const std::vector<MapsLine> mappings = parse_file_mappings(kLoaded);
  EXPECT_TRUE(is_in_loader(mappings, 0xd800));
  EXPECT_FALSE(is_in_loader(mappings, 0xe800));
  EXPECT_FALSE(is_in_loader(mappings, 0x3800));
}

TEST(MarkerBudget, AHotMarkerStaysOutAcrossVersionsAndEveryEntryGoesAfterAnHour) {
  MarkerBudgets budgets(100);
  const ProbeGroup hot{GroupId{1}, {.origin = "hot"}, "/tool"};
  EXPECT_TRUE(budgets.spend(hot, 1000, 1s, 1s));
  EXPECT_FALSE(budgets.spend(hot, 1000, 1s, 2s)) << "it is reported once";
  EXPECT_TRUE(budgets.is_over({GroupId{2}, {.origin = "hot"}, "/tool"}));
  for (int job = 0; job < 1000; ++job) {
    EXPECT_FALSE(budgets.spend({{}, {.origin = "hot"}, std::to_string(job)}, 10, 1s, 30min));
  }
  budgets.forget_rested(61min);
  EXPECT_FALSE(budgets.is_over(hot));
  EXPECT_EQ(budgets.size(), 1000);
  budgets.forget_rested(91min);
  EXPECT_EQ(budgets.size(), 0);
}

TEST(TracefsHint, AKernelWithoutUprobesIsNotBlamedOnPrivileges) {
  for (const int code : {ENOENT, ENODEV}) {
    EXPECT_THAT(Tracefs::unreachable(code).what(),
                testing::AllOf(HasSubstr("CONFIG_UPROBE_EVENTS"), testing::Not(HasSubstr("root"))));
  }
}

}  // namespace
}  // namespace phaseprof::test
