#include "unwind/expression.h"

#include <dwarf.h>
#include <rapidcheck.h>

#include "tests/support/shell.h"

namespace phaseprof {
namespace {

std::optional<uint64_t> value_of(const std::vector<uint8_t>& expression, uint64_t pc = 0) {
  const SampleEvent sample{
      .stack = {0x1000, {0, 0, 0, 0, 0, 0, 0, 0, 0x34, 0x12, 0, 0, 0, 0, 0, 0}}};
  StackMemory memory(sample);
  Registers registers{};
  registers[kStackPointer] = 0x1000;
  registers[kProgramCounter] = pc;
  return evaluate(expression, registers, memory, std::nullopt);
}

TEST(Expressions, ThePltsRuleCountsItsPushFromTheEleventhByte) {
  const std::vector<uint8_t> plt = {DW_OP_breg7, 8,         DW_OP_breg16, 0,
                                    DW_OP_lit15, DW_OP_and, DW_OP_lit11,  DW_OP_ge,
                                    DW_OP_lit3,  DW_OP_shl, DW_OP_plus};
  EXPECT_EQ(value_of(plt, 0x2036), 0x1008);
  EXPECT_EQ(value_of(plt, 0x203b), 0x1010);
}

TEST(Expressions, ReadOnlyMemoryThatWasCopied) {
  EXPECT_EQ(value_of({DW_OP_breg7, 8, DW_OP_deref}), 0x1234);
  EXPECT_EQ(value_of({DW_OP_breg7, 9, DW_OP_deref}), std::nullopt);
}

TEST(Expressions, ThatAreMalformedOrEndlessHaveNoValue) {
  EXPECT_EQ(value_of({DW_OP_plus}), std::nullopt);
  EXPECT_EQ(value_of({DW_OP_lit1, DW_OP_lit0, DW_OP_div}), std::nullopt);
  EXPECT_EQ(value_of({DW_OP_lit1, DW_OP_skip, 0xfd, 0xff}), std::nullopt);
  EXPECT_TRUE(rc::check([](std::vector<uint8_t> bytes) {
    bytes.insert(bytes.begin(), {DW_OP_lit1, DW_OP_lit2, DW_OP_lit3});
    RC_ASSERT(value_of(bytes) == value_of(bytes));
  }));
}

}  // namespace
}  // namespace phaseprof
