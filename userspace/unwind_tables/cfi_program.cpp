#include "unwind_tables/cfi_program.h"

#include <dwarf.h>

#include <array>

#include "base/byte_reader.h"

namespace phaseprof {
namespace {

using Kind = RegisterRule::Kind;

constexpr size_t kMaxRememberedRows = 64;
constexpr size_t kMaxExpressionBytes = 256;

struct Row {
  RegisterRule cfa{Kind::kUndefined};
  std::array<RegisterRule, kRegisterCount> registers{};
};

uint16_t saved_bytes(const UnwindRule& rule) {
  int32_t lowest = 0;
  for (const RegisterRule& each : rule.registers) {
    if (each.kind != Kind::kAtOffset || each.target == kStackPointer || each.value < -UINT16_MAX ||
        std::cmp_greater(kWordBytes, -each.value)) {
      return 0;
    }
    lowest = std::min(lowest, each.value);
  }
  return rule.kind == UnwindRule::Kind::kCall && rule.cfa.kind == Kind::kInRegister ? -lowest : 0;
}

class CfiInterpreter {
 public:
  CfiInterpreter(const CommonFrameInfo& common, uint64_t distance)
      : common_(common), distance_(distance) {}

  bool run(std::span<const uint8_t> instructions) {
    ByteReader reader(instructions);
    while (!reader.at_end() && location_ <= distance_) {
      step(reader);
    }
    return reader.ok();
  }

  void end_of_common_part() { initial_ = row_; }

  UnwindRule result() const {
    UnwindRule rule;
    std::array<RegisterRule, kRegisterCount> registers = row_.registers;
    RegisterRule return_address = std::exchange(registers[common_.return_register], {});
    if (return_address.kind == Kind::kUndefined) {
      rule.kind = UnwindRule::Kind::kOutermost;
      return rule;
    }
    rule.needs_link_register =
        return_address.kind == Kind::kSame && common_.return_register != kProgramCounter;
    if (rule.needs_link_register) {
      return_address = {Kind::kInRegister, 0, common_.return_register};
    }
    return_address.target = kProgramCounter;
    registers[kProgramCounter] = return_address;
    if (return_address.kind == Kind::kSame || row_.cfa.kind == Kind::kUndefined) {
      return rule;
    }
    rule.kind = common_.is_signal_frame ? UnwindRule::Kind::kSignal : UnwindRule::Kind::kCall;
    rule.cfa = keep(row_.cfa, rule);
    for (const RegisterRule& each : registers) {
      if (each.kind != Kind::kSame && each.kind != Kind::kUndefined) {
        rule.registers.push_back(keep(each, rule));
      }
    }
    rule.saved_bytes = saved_bytes(rule);
    return rule;
  }

 private:
  RegisterRule keep(RegisterRule each, UnwindRule& rule) const {
    if (each.kind == Kind::kAtExpression || each.kind == Kind::kIsExpression) {
      const std::span<const uint8_t> bytes = expressions_[each.value];
      each.value = static_cast<int32_t>(rule.expressions.size());
      rule.expressions.emplace_back(bytes.begin(), bytes.end());
    }
    return each;
  }

  int32_t scaled(uint64_t value) const {
    return static_cast<int32_t>(value * static_cast<uint64_t>(common_.data_factor));
  }

  int32_t read_expression(ByteReader& reader) {
    expressions_.push_back(reader.take(reader.read_uleb()));
    if (expressions_.back().size() > kMaxExpressionBytes) {
      reader.fail();
    }
    return static_cast<int32_t>(expressions_.size() - 1);
  }

  static uint8_t read_source(ByteReader& reader) {
    const uint64_t number = reader.read_uleb();
    if (number >= kRegisterCount) {
      reader.fail();
      return 0;
    }
    return number;
  }

  // Ignores vector and other registers, which are never needed to find a caller.
  void set(uint64_t number, Kind kind, int32_t value = 0, uint8_t source = 0) {
    if (number < kRegisterCount) {
      row_.registers[number] = {kind, static_cast<uint8_t>(number), source, value};
    }
  }

  void restore(uint64_t number) {
    if (number < kRegisterCount) {
      row_.registers[number] = initial_.registers[number];
    }
  }

  void step(ByteReader& reader) {
    const auto opcode = reader.read<uint8_t>();
    const uint8_t operand = opcode & 0x3f;
    switch (opcode > 0x3f ? opcode & 0xc0 : opcode) {
      case DW_CFA_nop:
      // This says whether the return address is signed. It is stripped in either case.
      case DW_CFA_AARCH64_negate_ra_state:
        break;
      case DW_CFA_advance_loc:
        location_ += operand * common_.code_factor;
        break;
      case DW_CFA_advance_loc1:
        location_ += reader.read<uint8_t>() * common_.code_factor;
        break;
      case DW_CFA_advance_loc2:
        location_ += reader.read<uint16_t>() * common_.code_factor;
        break;
      case DW_CFA_advance_loc4:
        location_ += reader.read<uint32_t>() * common_.code_factor;
        break;
      case DW_CFA_offset:
        set(operand, Kind::kAtOffset, scaled(reader.read_uleb()));
        break;
      case DW_CFA_restore:
        restore(operand);
        break;
      case DW_CFA_remember_state:
        remembered_.push_back(row_);
        if (remembered_.size() > kMaxRememberedRows) {
          reader.fail();
        }
        break;
      case DW_CFA_restore_state:
        if (remembered_.empty()) {
          reader.fail();
          break;
        }
        row_ = remembered_.back();
        remembered_.pop_back();
        break;
      case DW_CFA_GNU_args_size:
        reader.read_uleb();
        break;
      default:
        step_cfa(opcode, reader);
    }
  }

  void step_cfa(uint8_t opcode, ByteReader& reader) {
    RegisterRule& cfa = row_.cfa;
    switch (opcode) {
      case DW_CFA_def_cfa:
      case DW_CFA_def_cfa_sf:
      case DW_CFA_def_cfa_register:
        cfa.kind = Kind::kInRegister;
        cfa.source = read_source(reader);
        if (opcode != DW_CFA_def_cfa_register) {
          step_cfa(opcode == DW_CFA_def_cfa ? DW_CFA_def_cfa_offset : DW_CFA_def_cfa_offset_sf,
                   reader);
        }
        break;
      case DW_CFA_def_cfa_offset:
      case DW_CFA_def_cfa_offset_sf:
        if (cfa.kind != Kind::kInRegister) {
          reader.fail();
          break;
        }
        cfa.value = opcode == DW_CFA_def_cfa_offset ? static_cast<int32_t>(reader.read_uleb())
                                                    : scaled(reader.read_sleb());
        break;
      case DW_CFA_def_cfa_expression:
        cfa = {Kind::kIsExpression, 0, 0, read_expression(reader)};
        break;
      default:
        step_register(opcode, reader.read_uleb(), reader);
    }
  }

  void step_register(uint8_t opcode, uint64_t number, ByteReader& reader) {
    switch (opcode) {
      case DW_CFA_offset_extended:
        return set(number, Kind::kAtOffset, scaled(reader.read_uleb()));
      case DW_CFA_offset_extended_sf:
        return set(number, Kind::kAtOffset, scaled(reader.read_sleb()));
      case DW_CFA_GNU_negative_offset_extended:
        return set(number, Kind::kAtOffset, scaled(-reader.read_uleb()));
      case DW_CFA_val_offset:
        return set(number, Kind::kIsOffset, scaled(reader.read_uleb()));
      case DW_CFA_val_offset_sf:
        return set(number, Kind::kIsOffset, scaled(reader.read_sleb()));
      case DW_CFA_restore_extended:
        return restore(number);
      case DW_CFA_undefined:
        return set(number, Kind::kUndefined);
      case DW_CFA_same_value:
        return set(number, Kind::kSame);
      case DW_CFA_register:
        return set(number, Kind::kInRegister, 0, read_source(reader));
      case DW_CFA_expression:
        return set(number, Kind::kAtExpression, read_expression(reader));
      case DW_CFA_val_expression:
        return set(number, Kind::kIsExpression, read_expression(reader));
      default:
        reader.fail();
    }
  }

  const CommonFrameInfo& common_;
  uint64_t distance_;
  uint64_t location_ = 0;
  Row row_;
  Row initial_;
  std::vector<Row> remembered_;
  std::vector<std::span<const uint8_t>> expressions_;
};

}  // namespace

UnwindRule run_cfi_program(const CommonFrameInfo& common, std::span<const uint8_t> instructions,
                           uint64_t distance) {
  CfiInterpreter interpreter(common, distance);
  if (!interpreter.run(common.instructions)) {
    return {};
  }
  interpreter.end_of_common_part();
  return interpreter.run(instructions) ? interpreter.result() : UnwindRule();
}

}  // namespace phaseprof
