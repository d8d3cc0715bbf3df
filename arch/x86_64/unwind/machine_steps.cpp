#include "unwind/frame_steps.h"

namespace phaseprof {
namespace {

constexpr uint8_t kSystemCallReturn = 2;  // Where `syscall` leaves the program counter.
constexpr uint64_t kScannedWords = 12;

bool return_through(uint64_t slot, Cursor& cursor, StackMemory& stack) {
  const std::optional<uint64_t> return_address = stack.read(slot);
  if (return_address) {
    cursor.return_to(*return_address, slot + kWordBytes);
  }
  return return_address.has_value();
}

}  // namespace

// A Go function that has not set up its frame pointer yet, or never does, is missing from the frame
// pointer chain. Its return address is found from its frame size instead.
bool step_go(const UnwindRule& rule, Cursor& cursor, StackMemory& stack) {
  const uint64_t cfa = cursor.sp() + rule.cfa.value;
  const bool is_in_chain = cursor.registers[kFramePointer] == cfa - 2 * kWordBytes;
  const bool has_stepped =
      (rule.kind < UnwindRule::Kind::kGoStackSwitch && (!is_in_chain || rule.is_frameless()) &&
       return_through(cfa - kWordBytes, cursor, stack)) ||
      step_by_frame_pointer(cursor, stack);
  if (has_stepped && rule.kind == UnwindRule::Kind::kGoInterrupt) {
    cursor.was_interrupted = true;
  }
  return has_stepped;
}

// Any of the first few words of the stack may be the return address.
std::vector<CallerGuess> guess_callers(const Cursor& cursor, StackMemory& stack,
                                       bool is_forwarder) {
  // glibc's CFI for clone() ends just before its system call instruction.
  const bool is_in_system_call = cursor.registers[kSystemCallReturn] == cursor.pc();
  std::vector<CallerGuess> guesses;
  for (uint64_t word = 0; word < kScannedWords; ++word) {
    const uint64_t slot = cursor.sp() + word * kWordBytes;
    Cursor caller = cursor;
    if (slot == cursor.registers[kFramePointer] || !return_through(slot, caller, stack)) {
      break;
    }
    guesses.push_back({caller, word == 0 && (is_forwarder || is_in_system_call)});
  }
  return guesses;
}

// A frame record is at the top of its frame, so the stack pointer is always exact.
void settle_stack_pointer(const UnwindRule& /*rule*/, Cursor& /*cursor*/) {}

}  // namespace phaseprof
