#include <Zydis/Zydis.h>

#include <array>

#include "sandboxed/disassembly.h"

namespace phaseprof {

std::vector<InstructionText> disassemble(const CodeBytes& code) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisFormatter formatter;
  ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                            static_cast<ZyanUPointer>(ZYDIS_PADDING_DISABLED));
  std::vector<InstructionText> instructions;
  for (size_t at = 0; at < code.bytes.size();) {
    const uint64_t address = raw(code.address) + at;
    ZydisDecodedInstruction instruction{};
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
    std::array<char, 256> text{};
    const bool is_valid =
        ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, &code.bytes[at], code.bytes.size() - at,
                                            &instruction, operands.data())) &&
        ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &instruction, operands.data(),
                                                     instruction.operand_count_visible, text.data(),
                                                     text.size(), address, nullptr));
    instructions.push_back({ElfAddress{address}, is_valid ? text.data() : "(bad)"});
    at += is_valid ? instruction.length : 1;
  }
  return instructions;
}

}  // namespace phaseprof
