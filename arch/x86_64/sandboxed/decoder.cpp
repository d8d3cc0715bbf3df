#include "sandboxed/decoder.h"

#include <Zydis/Zydis.h>

#include <array>

namespace phaseprof {
namespace {

using Kind = Instruction::Kind;

struct Decoded {
  ZydisDecodedInstruction instruction{};
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
};

bool is_go_stack_check(const Decoded& decoded) {
  constexpr int kGuardOffset = 16;
  const ZydisDecodedOperand& guard = decoded.operands[1];
  return decoded.instruction.mnemonic == ZYDIS_MNEMONIC_CMP &&
         guard.type == ZYDIS_OPERAND_TYPE_MEMORY && guard.mem.base == ZYDIS_REGISTER_R14 &&
         guard.mem.disp.value == kGuardOffset;
}

// The kernel refuses to probe instructions with lock or segment prefixes, and mistakes some vector
// opcodes for jumps. It has to single-step endbr64, whereas it emulates the push that usually
// follows at a quarter of the cost.
bool is_bad_probe_site(const ZydisDecodedInstruction& instruction) {
  return instruction.mnemonic == ZYDIS_MNEMONIC_ENDBR64 ||
         instruction.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
         (instruction.attributes & (ZYDIS_ATTRIB_HAS_LOCK | ZYDIS_ATTRIB_HAS_SEGMENT)) != 0;
}

// A switch statement jumps either through an indexed memory slot, or to the sum of a table's
// address and an entry of the table. `last_sum` is the register that the last such addition wrote.
bool is_switch(const Decoded& jump, ZydisRegister last_sum) {
  const ZydisDecodedOperand& target = jump.operands[0];
  if (target.type == ZYDIS_OPERAND_TYPE_MEMORY) {
    return target.mem.index != ZYDIS_REGISTER_NONE;
  }
  return target.reg.value == last_sum;
}

Instruction classify(const Decoded& decoded, uint64_t address, ZydisRegister last_sum) {
  const ZydisDecodedInstruction& instruction = decoded.instruction;
  Instruction result{address};
  const bool is_direct = decoded.operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
  const ZydisInstructionCategory category = instruction.meta.category;
  const ZydisMnemonic mnemonic = instruction.mnemonic;
  if (category == ZYDIS_CATEGORY_RET) {
    result.kind = Kind::kReturn;
  } else if (category == ZYDIS_CATEGORY_CALL) {
    result.kind = Kind::kCall;
  } else if (category == ZYDIS_CATEGORY_COND_BR && is_direct) {
    result.kind = Kind::kConditionalJump;
    if ((instruction.opcode & 0xf0) == 0x70 || (instruction.opcode & 0xf0) == 0x80) {
      result.condition = instruction.opcode & 0x0f;
    }
  } else if (mnemonic == ZYDIS_MNEMONIC_JMP) {
    const Kind indirect = is_switch(decoded, last_sum) ? Kind::kSwitchJump : Kind::kIndirectJump;
    result.kind = is_direct ? Kind::kJump : indirect;
  } else if (is_bad_probe_site(instruction)) {
    result.kind = Kind::kBadProbeSite;
  } else if (mnemonic == ZYDIS_MNEMONIC_UD2 || mnemonic == ZYDIS_MNEMONIC_HLT) {
    result.kind = Kind::kStop;
  } else if (is_go_stack_check(decoded)) {
    result.kind = Kind::kGoStackCheck;
  }
  if (result.kind == Kind::kJump || result.kind == Kind::kConditionalJump) {
    result.target = address + instruction.length + decoded.operands[0].imm.value.u;
  }
  return result;
}

}  // namespace

std::vector<Instruction> decode_instructions(std::span<const uint8_t> code, uint64_t address) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  std::vector<Instruction> instructions;
  ZydisRegister last_sum = ZYDIS_REGISTER_NONE;
  Decoded decoded;
  for (size_t at = 0; at < code.size(); at += decoded.instruction.length) {
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, &code[at], code.size() - at,
                                             &decoded.instruction, decoded.operands.data()))) {
      return {};
    }
    instructions.push_back(classify(decoded, address + at, last_sum));
    const ZydisDecodedOperand& written = decoded.operands[0];
    if (written.type == ZYDIS_OPERAND_TYPE_REGISTER) {
      if (decoded.instruction.mnemonic == ZYDIS_MNEMONIC_ADD &&
          decoded.operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER) {
        last_sum = written.reg.value;
      } else if (written.reg.value == last_sum) {
        last_sum = ZYDIS_REGISTER_NONE;
      }
    }
  }
  return instructions;
}

}  // namespace phaseprof
