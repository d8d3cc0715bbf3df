#include <rapidcheck.h>

#include "capture/event_order.h"
#include "process/address_space.h"
#include "process/tool_name.h"
#include "tests/support/shell.h"

namespace phaseprof {
namespace {

TEST(ToolNames, HaveNoTripletAndKeepTheirVersionApart) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"/usr/bin/x86_64-linux-gnu-g++-12", "g++", "12"},
      {"/usr/lib/gcc/x86_64-linux-gnu/12/cc1plus", "cc1plus", "12"},
      {"/usr/bin/x86_64-linux-gnu-ld.bfd", "ld.bfd", ""},
      {"/opt/arm/bin/arm-none-eabi-as", "as", ""},
      {"/usr/lib/llvm-16/bin/clang", "clang", "16"},
      {"/usr/lib/go-1.19/pkg/tool/linux_amd64/link", "go-link", "1.19"},
      {"/home/a/.rustup/toolchains/1.95.0-x86_64-unknown-linux-gnu/bin/rustc", "rustc", "1.95.0"},
      {"/usr/bin/avr-gcc", "gcc", ""},
      {"/opt/xtensa-esp32-elf-gcc-13", "gcc", "13"},
      {"/build/arm-test", "arm-test", ""},
      {"/build/test-1", "test-1", ""},
      {"/build/my-linux-tool", "my-linux-tool", ""}};
  for (const auto& [path, name, version] : cases) {
    EXPECT_EQ(tool_name(path).name, name) << path;
    EXPECT_EQ(tool_name(path).version, version) << path;
  }
}

TEST(ToolNames, OnlyMultiCallProgramsGoByTheirFirstArgument) {
  EXPECT_EQ(tool_name("/bin/busybox", "/bin/sh").name, "sh");
  EXPECT_EQ(tool_name("/bin/make", "disguise").name, "make");
}

TEST(AddressSpaces, TheLatestMappingOfEveryAddressWins) {
  EXPECT_TRUE(rc::check([](const std::vector<std::pair<uint8_t, uint8_t>>& ranges) {
    AddressSpace space;
    std::array<uint64_t, 128> offsets{};
    uint64_t offset = 0;
    for (const auto& [first, second] : ranges) {
      const uint64_t start = first % 64;
      const uint64_t end = start + 1 + second % 32;
      offset += 1000;
      space.map({start, end, FileOffset{offset}}, {});
      for (uint64_t address = start; address < end; ++address) {
        offsets.at(address) = offset + address - start;
      }
    }
    for (uint64_t address = 0; address < offsets.size(); ++address) {
      const Mapping* mapping = space.find(address);
      RC_ASSERT((mapping != nullptr ? raw(mapping->offset_of(address)) : 0) == offsets.at(address));
    }
  }));
}

TEST(AddressSpaces, ProcsTextGivesTheExecutableMappings) {
  const auto mappings = parse_maps(
      "1000-2000 r--p 00000000 fe:01 77   /a\n"
      "2000-5000 r-xp 00001000 fe:01 77   /two words (deleted)\n"
      "7000-8000 rwxp 00000000 00:00 0 \n");
  ASSERT_EQ(mappings.size(), 2);
  EXPECT_EQ(mappings[0].end, 0x5000);
  EXPECT_EQ(mappings[0].offset, FileOffset{0x1000});
  EXPECT_EQ(mappings[0].inode, (Inode{kernel_device(0xfe, 1), 77}));
  EXPECT_THAT(mappings[0].path, testing::StartsWith("/two words"));
}

TEST(EventOrders, ReleaseInTimeOrderAndCountWhatCameTooLate) {
  EventOrder order;
  const auto add = [&order](int time) { order.add(std::make_unique<Event>(Event{Nanos(time)})); };
  const auto release = [&order](int limit) {
    std::vector<int64_t> times;
    for (const auto& event : order.release(Nanos(limit))) {
      times.push_back(event->time.count());
    }
    return times;
  };
  for (const int time : {30, 10, 50, 20}) {
    add(time);
  }
  EXPECT_THAT(release(40), testing::ElementsAre(10, 20, 30));
  add(25);
  EXPECT_THAT(release(100), testing::ElementsAre(30, 50));
  EXPECT_EQ(order.late(), 1);
}

}  // namespace
}  // namespace phaseprof
