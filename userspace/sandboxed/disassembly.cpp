#include "sandboxed/disassembly.h"

#include <Zydis/Zydis.h>
#include <capstone/capstone.h>
#include <fmt/format.h>

#include <array>

#include "base/error.h"

namespace phaseprof {
namespace {

std::vector<InstructionText> disassemble_x86_64(const CodeBytes& code) {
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

std::vector<InstructionText> disassemble_arm64(const CodeBytes& code) {
  constexpr size_t kInstructionBytes = 4;
  csh decoder = 0;
  if (cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &decoder) != CS_ERR_OK) {
    throw Error("this build's Capstone cannot decode arm64");
  }
  std::vector<InstructionText> instructions;
  for (size_t at = 0; at + kInstructionBytes <= code.bytes.size(); at += kInstructionBytes) {
    const uint64_t address = raw(code.address) + at;
    std::string text = "(bad)";
    if (cs_insn* decoded = nullptr;
        cs_disasm(decoder, &code.bytes[at], kInstructionBytes, address, 1, &decoded) == 1) {
      const std::string_view operands = std::data(decoded->op_str);
      text = fmt::format("{}{}{}", std::data(decoded->mnemonic), operands.empty() ? "" : " ",
                         operands);
      cs_free(decoded, 1);
    }
    instructions.push_back({ElfAddress{address}, std::move(text)});
  }
  cs_close(&decoder);
  return instructions;
}

}  // namespace

std::vector<InstructionText> disassemble(const CodeBytes& code) {
  return code.is_arm64 ? disassemble_arm64(code) : disassemble_x86_64(code);
}

}  // namespace phaseprof
