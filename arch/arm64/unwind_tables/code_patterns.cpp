#include "unwind_tables/code_patterns.h"

#include "model/encoding.h"

namespace phaseprof {

std::optional<CallSite> call_ending_at(std::span<const uint8_t> before) {
  if (before.size() < arm64::kInstructionBytes) {
    return std::nullopt;
  }
  const arm64::Word last = arm64::words_of(before.last(arm64::kInstructionBytes)).front();
  if (last.is_call()) {
    return CallSite{static_cast<int32_t>(last.jump_distance() - arm64::kInstructionBytes)};
  }
  return last.is_indirect_call() ? std::optional(CallSite{}) : std::nullopt;
}

bool is_signal_return(std::span<const uint8_t> code) {
  // mov x8, #139; svc #0
  const std::vector<arm64::Word> words = arm64::words_of(code);
  return words.size() >= 2 && words[0].bits == 0xd2801168 && words[1].bits == 0xd4000001;
}

// The kernel supplies that code in the vDSO, without tables. The stack holds a siginfo_t and then a
// ucontext_t, whose registers are in DWARF order.
UnwindRule signal_return_rule() {
  constexpr int32_t kFirstRegister = 128 + 184;
  UnwindRule rule{.kind = UnwindRule::Kind::kSignal,
                  .cfa = {RegisterRule::Kind::kInRegister, 0, kStackPointer, kFirstRegister}};
  for (uint8_t each = 0; each < kRegisterCount; ++each) {
    rule.registers.push_back(
        {RegisterRule::Kind::kAtOffset, each, 0, static_cast<int32_t>(each * kWordBytes)});
  }
  return rule;
}

// A stub is "adrp x16; ldr x17, [x16, #offset]; add x16, x16, #offset; br x17". It may have a bti
// before it, and a hint that checks x17 before its jump.
std::optional<Stub> stub_at(std::span<const uint8_t> code, uint64_t address) {
  constexpr uint8_t kScratch = 16;
  std::vector<arm64::Word> words =
      arm64::words_of(code.first(std::min(code.size(), kPatternBytes)));
  words.resize(kPatternBytes / arm64::kInstructionBytes);
  const size_t first = words[0].matches(0xffffff3f, 0xd503241f) ? 1 : 0;
  const std::optional<uint64_t> page =
      words[first].relative_address(address + first * arm64::kInstructionBytes);
  const std::optional<int64_t> offset = words[first + 1].load_offset();
  const size_t jump = first + (words[first + 3].is_hint() ? 4 : 3);
  if (!page || words[first].target() != kScratch || !offset || !words[jump].is_indirect_jump()) {
    return std::nullopt;
  }
  return Stub{*page + *offset, (jump + 1) * arm64::kInstructionBytes};
}

}  // namespace phaseprof
