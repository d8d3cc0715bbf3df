#include "unwind/expression.h"

#include <absl/container/inlined_vector.h>
#include <dwarf.h>

#include "base/byte_reader.h"

namespace phaseprof {
namespace {

constexpr int kMaxSteps = 64;

std::optional<uint64_t> constant(uint8_t opcode, ByteReader& reader) {
  switch (opcode) {
    case DW_OP_const1u:
      return reader.read<uint8_t>();
    case DW_OP_const1s:
      return reader.read<int8_t>();
    case DW_OP_const2u:
      return reader.read<uint16_t>();
    case DW_OP_const2s:
      return reader.read<int16_t>();
    case DW_OP_const4u:
      return reader.read<uint32_t>();
    case DW_OP_const4s:
      return reader.read<int32_t>();
    case DW_OP_const8u:
    case DW_OP_const8s:
      return reader.read<uint64_t>();
    case DW_OP_constu:
      return reader.read_uleb();
    case DW_OP_consts:
      return reader.read_sleb();
    default:
      return opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31 ? std::optional(opcode - DW_OP_lit0)
                                                           : std::nullopt;
  }
}

std::optional<uint64_t> combine(uint8_t opcode, uint64_t left, uint64_t right) {
  const auto signed_left = static_cast<int64_t>(left);
  const auto signed_right = static_cast<int64_t>(right);
  switch (opcode) {
    case DW_OP_and:
      return left & right;
    case DW_OP_or:
      return left | right;
    case DW_OP_xor:
      return left ^ right;
    case DW_OP_plus:
      return left + right;
    case DW_OP_minus:
      return left - right;
    case DW_OP_mul:
      return left * right;
    case DW_OP_div:
      if (right == 0) {
        return std::nullopt;
      }
      return signed_right == -1 ? -left : static_cast<uint64_t>(signed_left / signed_right);
    case DW_OP_mod:
      return right == 0 ? std::nullopt : std::optional(left % right);
    case DW_OP_shl:
      return right < 64 ? left << right : 0;
    case DW_OP_shr:
      return right < 64 ? left >> right : 0;
    case DW_OP_shra:
      return signed_left >> std::min<uint64_t>(right, 63);
    case DW_OP_eq:
      return left == right;
    case DW_OP_ne:
      return left != right;
    case DW_OP_lt:
      return signed_left < signed_right;
    case DW_OP_le:
      return signed_left <= signed_right;
    case DW_OP_gt:
      return signed_left > signed_right;
    case DW_OP_ge:
      return signed_left >= signed_right;
    default:
      return std::nullopt;
  }
}

class Evaluator {
 public:
  Evaluator(std::span<const uint8_t> expression, const Registers& registers, StackMemory& memory)
      : reader_(expression), registers_(registers), memory_(memory) {}

  std::optional<uint64_t> run(std::optional<uint64_t> initial) {
    if (initial) {
      push(initial);
    }
    for (int steps = 0; steps < kMaxSteps && !reader_.at_end(); ++steps) {
      step(reader_.read<uint8_t>());
    }
    const uint64_t result = pop();
    return reader_.ok() && reader_.at_end() ? std::optional(result) : std::nullopt;
  }

 private:
  void push(std::optional<uint64_t> value) {
    if (value) {
      stack_.push_back(*value);
    } else {
      reader_.fail();
    }
  }

  uint64_t peek(size_t depth) {
    if (depth >= stack_.size()) {
      reader_.fail();
      return 0;
    }
    return stack_[stack_.size() - 1 - depth];
  }

  uint64_t pop() {
    const uint64_t value = peek(0);
    if (!stack_.empty()) {
      stack_.pop_back();
    }
    return value;
  }

  void push_register(uint64_t number) {
    const int64_t offset = reader_.read_sleb();
    push(number < kRegisterCount ? std::optional(registers_[number] + offset) : std::nullopt);
  }

  void load(unsigned bytes) {
    const std::optional<uint64_t> word = memory_.read(pop());
    push(word && bytes < kWordBytes ? *word & ((uint64_t{1} << (8 * bytes)) - 1) : word);
  }

  void jump(bool taken) {
    const auto distance = reader_.read<int16_t>();
    if (taken) {
      reader_.seek(reader_.position() + distance);
    }
  }

  // Moves the top value of the stack below the next `count` values.
  void sink(int count) {
    peek(count);
    if (reader_.ok()) {
      std::rotate(stack_.end() - count - 1, stack_.end() - 1, stack_.end());
    }
  }

  void step(uint8_t opcode) {
    switch (opcode) {
      case DW_OP_nop:
        return;
      case DW_OP_dup:
        return push(peek(0));
      case DW_OP_over:
        return push(peek(1));
      case DW_OP_pick:
        return push(peek(reader_.read<uint8_t>()));
      case DW_OP_drop:
        pop();
        return;
      case DW_OP_swap:
        return sink(1);
      case DW_OP_rot:
        return sink(2);
      case DW_OP_deref:
        return load(kWordBytes);
      case DW_OP_deref_size:
        return load(reader_.read<uint8_t>());
      case DW_OP_abs:
        return push(static_cast<int64_t>(peek(0)) < 0 ? -pop() : pop());
      case DW_OP_neg:
        return push(-pop());
      case DW_OP_not:
        return push(~pop());
      case DW_OP_plus_uconst:
        return push(pop() + reader_.read_uleb());
      case DW_OP_skip:
        return jump(true);
      case DW_OP_bra:
        return jump(pop() != 0);
      case DW_OP_bregx:
        return push_register(reader_.read_uleb());
      default:
        step_other(opcode);
    }
  }

  void step_other(uint8_t opcode) {
    if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31) {
      push_register(opcode - DW_OP_breg0);
    } else if (const std::optional<uint64_t> value = constant(opcode, reader_)) {
      push(value);
    } else {
      const uint64_t right = pop();
      push(combine(opcode, pop(), right));
    }
  }

  ByteReader reader_;
  const Registers& registers_;
  StackMemory& memory_;
  absl::InlinedVector<uint64_t, 8> stack_;
};

}  // namespace

std::optional<uint64_t> evaluate(std::span<const uint8_t> expression, const Registers& registers,
                                 StackMemory& memory, std::optional<uint64_t> initial) {
  return Evaluator(expression, registers, memory).run(initial);
}

}  // namespace phaseprof
