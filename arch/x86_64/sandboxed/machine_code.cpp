#include "sandboxed/compilers/machine_code.h"

#include <Zydis/Zydis.h>

#include <array>

namespace phaseprof {
namespace {

constexpr size_t kMaxDecodedBytes = 16384;
constexpr uint64_t kNoHome = UINT64_MAX;

struct Operation {
  ZydisMnemonic mnemonic = ZYDIS_MNEMONIC_INVALID;
  ZydisDecodedOperand target{};
  ZydisDecodedOperand source{};
  uint64_t next = 0;  // The address of the instruction after it.

  bool writes(ZydisRegister wide) const {
    return target.type == ZYDIS_OPERAND_TYPE_REGISTER &&
           (target.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0 &&
           ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, target.reg.value) == wide;
  }
  bool only_keeps_frame() const {
    return mnemonic == ZYDIS_MNEMONIC_ENDBR64 || mnemonic == ZYDIS_MNEMONIC_PUSH ||
           mnemonic == ZYDIS_MNEMONIC_POP || writes(ZYDIS_REGISTER_RBP);
  }
  bool loads() const {
    return mnemonic == ZYDIS_MNEMONIC_MOV && source.type == ZYDIS_OPERAND_TYPE_MEMORY;
  }
  // The address that it puts into that register, if it is a `lea` relative to itself.
  std::optional<uint64_t> address_into(ZydisRegister wide) const {
    return mnemonic == ZYDIS_MNEMONIC_LEA && writes(wide) && source.mem.base == ZYDIS_REGISTER_RIP
               ? std::optional(next + source.mem.disp.value)
               : std::nullopt;
  }
};

// It stops at the first bytes that are not an instruction.
std::vector<Operation> decode_operations(const CompilerBinary& binary,
                                         CompilerBinary::Symbol function) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  const std::span<const uint8_t> code =
      binary.bytes_at(function.address, std::min<uint64_t>(function.size, kMaxDecodedBytes));
  std::vector<Operation> operations;
  ZydisDecodedInstruction instruction;
  for (size_t at = 0; at < code.size(); at += instruction.length) {
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, &code[at], code.size() - at, &instruction,
                                             operands.data()))) {
      break;
    }
    operations.push_back({instruction.mnemonic, operands[0], operands[1],
                          function.address + at + instruction.length});
  }
  return operations;
}

bool is_callee_saved(const ZydisDecodedOperand& operand) {
  return operand.type == ZYDIS_OPERAND_TYPE_REGISTER &&
         (operand.reg.value == ZYDIS_REGISTER_RBX || operand.reg.value == ZYDIS_REGISTER_RBP ||
          (operand.reg.value >= ZYDIS_REGISTER_R12 && operand.reg.value <= ZYDIS_REGISTER_R15));
}

// Where the value that this instruction copies stays during a call, as in pp_llvm_pass_call.
uint64_t home_of_source(const Operation& copy) {
  if (copy.mnemonic == ZYDIS_MNEMONIC_MOV && is_callee_saved(copy.source)) {
    return PP_LLVM_IN_REGISTER;
  }
  const auto offset = static_cast<uint64_t>(copy.source.mem.disp.value);
  const bool is_on_stack = copy.loads() && copy.source.mem.base == ZYDIS_REGISTER_RSP &&
                           copy.source.mem.index == ZYDIS_REGISTER_NONE;
  return is_on_stack && offset < PP_LLVM_IN_REGISTER ? offset : kNoHome;
}

}  // namespace

uint64_t returned_variable(const CompilerBinary& binary, CompilerBinary::Symbol function) {
  constexpr uint64_t kLongestCode = 32;
  uint64_t variable = 0;
  for (const Operation& operation : decode_operations(binary, {function.address, kLongestCode})) {
    if (operation.mnemonic == ZYDIS_MNEMONIC_RET) {
      return variable;
    }
    if (operation.loads() && operation.writes(ZYDIS_REGISTER_RAX) &&
        operation.source.mem.base == ZYDIS_REGISTER_RIP) {
      variable = operation.next + operation.source.mem.disp.value;
    } else if (!operation.only_keeps_frame()) {
      break;
    }
  }
  return 0;
}

// In a library the code is `lea slot(%rip), %rdi; call __tls_get_addr; mov offset(%rax), %rax`. In
// a program it is `mov %fs:offset, %rax`, or `mov %fs:0, %rax; mov offset(%rax), %rax`.
std::optional<ThreadLocal> returned_thread_local(const CompilerBinary& binary,
                                                 CompilerBinary::Symbol function) {
  ThreadLocal variable;
  bool has_block = false;
  for (const Operation& operation : decode_operations(binary, function)) {
    const auto& memory = operation.source.mem;
    if (const std::optional<uint64_t> slot = operation.address_into(ZYDIS_REGISTER_RDI)) {
      variable.module_slot = *slot;
    } else if (operation.mnemonic == ZYDIS_MNEMONIC_CALL) {
      has_block = variable.module_slot != 0;
    } else if (!operation.writes(ZYDIS_REGISTER_RAX)) {
      continue;
    } else if (!operation.loads() || memory.index != ZYDIS_REGISTER_NONE) {
      return std::nullopt;
    } else if (memory.segment == ZYDIS_REGISTER_FS && memory.base == ZYDIS_REGISTER_NONE) {
      has_block = true;
      if (memory.disp.value != 0) {
        return ThreadLocal{0, memory.disp.value};
      }
    } else if (has_block && memory.base == ZYDIS_REGISTER_RAX) {
      variable.offset = memory.disp.value;
      return variable;
    }
  }
  return std::nullopt;
}

std::vector<int64_t> accessed_offsets(const CompilerBinary& binary,
                                      CompilerBinary::Symbol function) {
  std::vector<int64_t> offsets;
  for (const Operation& operation : decode_operations(binary, function)) {
    for (const ZydisDecodedOperand& operand : {operation.target, operation.source}) {
      if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.base != ZYDIS_REGISTER_RSP &&
          operand.mem.base != ZYDIS_REGISTER_RIP) {
        offsets.push_back(operand.mem.disp.value);
      }
    }
  }
  return offsets;
}

// A pass's run() is the third function of its vtable, after two destructors. It returns a
// structure, so the Function is its third argument, in rdx.
std::vector<pp_llvm_pass_call> find_pass_calls(const CompilerBinary& binary,
                                               CompilerBinary::Symbol run) {
  constexpr int64_t kRunSlot = 16;
  std::vector<pp_llvm_pass_call> calls;
  uint64_t home = kNoHome;
  for (const Operation& operation : decode_operations(binary, run)) {
    const ZydisDecodedOperand& target = operation.target;
    if (operation.mnemonic == ZYDIS_MNEMONIC_CALL) {
      if (home != kNoHome && target.type == ZYDIS_OPERAND_TYPE_MEMORY &&
          target.mem.base != ZYDIS_REGISTER_RIP && target.mem.disp.value == kRunSlot) {
        calls.push_back({operation.next, static_cast<uint32_t>(home)});
      }
      home = kNoHome;
    } else if (operation.writes(ZYDIS_REGISTER_RDX)) {
      home = home_of_source(operation);
    }
  }
  return calls;
}

// A StringRef is returned with its address in rax and its length in rdx.
std::optional<std::string> returned_text(const CompilerBinary& binary, uint64_t function) {
  constexpr uint64_t kLongestCode = 32;
  constexpr uint64_t kLongestText = 256;
  std::optional<uint64_t> address;
  uint64_t length = 0;
  for (const Operation& operation : decode_operations(binary, {function, kLongestCode})) {
    const bool is_constant = operation.mnemonic == ZYDIS_MNEMONIC_MOV &&
                             operation.source.type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    if (operation.mnemonic == ZYDIS_MNEMONIC_RET && address && length - 1 < kLongestText) {
      const std::span<const uint8_t> text = binary.bytes_at(*address, length);
      return std::string(text.begin(), text.end());
    }
    if (is_constant && operation.writes(ZYDIS_REGISTER_RDX)) {
      length = operation.source.imm.value.u;
    } else if (operation.writes(ZYDIS_REGISTER_RAX)) {
      address = is_constant ? std::optional(operation.source.imm.value.u)
                            : operation.address_into(ZYDIS_REGISTER_RAX);
    } else if (!operation.only_keeps_frame()) {
      break;
    }
  }
  return std::nullopt;
}

}  // namespace phaseprof
