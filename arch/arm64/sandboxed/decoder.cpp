#include "sandboxed/decoder.h"

#include "model/encoding.h"
#include "model/machine.h"

namespace phaseprof {
namespace {

using Kind = Instruction::Kind;

// Go loads the goroutine's stack guard into this register.
constexpr uint8_t kGuardRegister = 16;

bool loads_go_stack_guard(arm64::Word word) {
  constexpr int64_t kGuardOffset = 16;
  return word.load_offset() == kGuardOffset && word.base() == kGoroutineRegister &&
         word.target() == kGuardRegister;
}

// The kernel refuses to probe exclusive loads and stores, system instructions and most hints.
bool is_bad_probe_site(arm64::Word word) {
  constexpr uint32_t kNopWord = 0xd503201f;
  return word.matches(0x3f000000, 0x08000000) ||
         (word.matches(0xfe000000, 0xd4000000) && word.bits != kNopWord);
}

// An add to the stack pointer, or an ldp or ldr that adds to it afterwards.
bool releases_stack(arm64::Word word) {
  if (word.base() != kStackPointer) {
    return false;
  }
  return (word.target() == kStackPointer && word.added_constant() > 0) ||
         word.matches(0x3be00000, 0x28c00000) || word.matches(0x3b700c00, 0x38400400);
}

// `last_sum` is the register that the last addition of two registers wrote. A switch
// statement jumps to the sum of an address and an entry of its table.
Instruction classify(arm64::Word word, uint64_t address, std::optional<uint8_t> last_sum) {
  if (word.is_call() || word.is_indirect_call()) {
    return {address, Kind::kCall};
  }
  if (word.is_jump()) {
    return {address, Kind::kJump, address + word.jump_distance()};
  }
  if (word.matches(0xff000010, 0x54000000)) {  // b.eq and the like
    return {address, Kind::kConditionalJump, address + word.signed_field(5, 19) * 4,
            word.field(0, 4)};
  }
  if (word.matches(0x7c000000, 0x34000000)) {  // cbz and cbnz, or tbz and tbnz
    return {address, Kind::kConditionalJump,
            address + word.signed_field(5, word.field(25, 1) == 0 ? 19 : 14) * 4};
  }
  if (word.is_indirect_jump()) {
    return {address, word.base() == last_sum ? Kind::kSwitchJump : Kind::kIndirectJump};
  }
  if (word.matches(0xffff0000, 0xd65f0000)) {  // ret, or retaa and retab, which check a signature
    return {address, word.is_return() ? Kind::kReturn : Kind::kUnprobeableReturn};
  }
  if (word.matches(0xffff0000, 0) || word.matches(0xffe0001f, 0xd4200000)) {  // udf or brk
    return {address, Kind::kStop};
  }
  return {address, is_bad_probe_site(word) ? Kind::kBadProbeSite : Kind::kOther};
}

// Constants may lie among the instructions, and any word can pass for an instruction. They are
// known by the loads that refer to them.
void unmark_literals(std::span<const arm64::Word> words, std::vector<Instruction>& instructions) {
  for (size_t at = 0; at < words.size(); ++at) {
    const arm64::Word word = words[at];
    if (!word.matches(0x3b000000, 0x18000000)) {
      continue;
    }
    const bool is_vector = word.field(26, 1) != 0;
    const size_t count =
        is_vector ? size_t{1} << word.field(30, 2) : (word.field(30, 2) == 1 ? 2 : 1);
    const size_t first = at + word.signed_field(5, 19);
    for (size_t each = first; each < instructions.size() && each - first < count; ++each) {
      instructions[each] = {instructions[each].address, Kind::kBadProbeSite};
    }
  }
}

}  // namespace

std::vector<Instruction> decode_instructions(std::span<const uint8_t> code, uint64_t address) {
  if ((code.size() | address) % arm64::kInstructionBytes != 0) {
    return {};
  }
  const std::vector<arm64::Word> words = arm64::words_of(code);
  std::vector<Instruction> instructions;
  std::optional<uint8_t> last_sum;
  bool has_go_stack_guard = false;
  bool is_in_epilogue = false;
  for (const arm64::Word word : words) {
    Instruction& added = instructions.emplace_back(classify(word, address, last_sum));
    added.ends_epilogue =
        added.kind == Kind::kReturn || (is_in_epilogue && added.kind > Kind::kReturn);
    is_in_epilogue = added.kind < Kind::kCall && (is_in_epilogue || releases_stack(word));
    // cmp, with the guard as its second operand
    if (has_go_stack_guard && word.matches(0xff00001f, 0xeb00001f) &&
        word.second_source() == kGuardRegister) {
      added.kind = Kind::kGoStackCheck;
    }
    has_go_stack_guard = has_go_stack_guard || loads_go_stack_guard(word);
    if (word.matches(0xff000000, 0x8b000000)) {
      last_sum = word.target();
    } else if (word.target() == last_sum) {
      last_sum.reset();
    }
    address += arm64::kInstructionBytes;
  }
  unmark_literals(words, instructions);
  return instructions;
}

}  // namespace phaseprof
