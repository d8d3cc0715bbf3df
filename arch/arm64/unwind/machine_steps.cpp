#include "unwind/frame_steps.h"

namespace phaseprof {
namespace {

using Kind = UnwindRule::Kind;

// Where the stack pointer of a Go function was after its prologue, or 0 if that is unknown. Before
// Go 1.21, a switch to the scheduler's stack replaces the frame pointer too.
uint64_t bottom_of_go_frame(const UnwindRule& rule, const Cursor& cursor, StackMemory& stack) {
  if (rule.kind < Kind::kGoStackSwitch) {
    return cursor.sp();
  }
  if (cursor.was_interrupted) {
    return 0;
  }
  const StackMemory::Goroutine goroutine = stack.goroutine_served_at(cursor.sp());
  if (rule.kind == Kind::kGoToScheduler && goroutine.saved_stack_pointer != 0) {
    return goroutine.saved_stack_pointer;
  }
  if (rule.kind == Kind::kGoToC) {
    // It saves the goroutine and the depth of its stack, or else 0 and the stack pointer.
    const uint64_t saved = stack.read(cursor.sp() + kWordBytes).value_or(0);
    return stack.read(cursor.sp()) == 0 ? saved : goroutine.top - saved;
  }
  return cursor.registers[kFramePointer] + kWordBytes;
}

// A Go function keeps its return address at the bottom of its frame, and its caller's frame pointer
// in the word below, to which its own frame pointer points.
bool step_by_go_frame_size(const UnwindRule& rule, Cursor& cursor, StackMemory& stack) {
  const uint64_t bottom = bottom_of_go_frame(rule, cursor, stack);
  const uint64_t size = rule.cfa.value;
  if (bottom == 0 || (size == 0 && !cursor.was_interrupted)) {
    return false;
  }
  if (size == 0) {
    cursor.return_to(cursor.registers[kLinkRegister], bottom);
    return true;
  }
  const uint64_t record =
      rule.kind == Kind::kGoFromC ? bottom + size - 2 * kWordBytes : bottom - kWordBytes;
  const std::optional<uint64_t> return_address = stack.read(record + kWordBytes);
  if (!return_address) {
    return false;
  }
  uint64_t& frame_pointer = cursor.registers[kFramePointer];
  if (!cursor.was_interrupted || frame_pointer == record) {
    frame_pointer = stack.read(record).value_or(0);
  }
  cursor.return_to(*return_address, bottom + size);
  cursor.has_exact_stack_pointer = true;
  return true;
}

}  // namespace

bool step_go(const UnwindRule& rule, Cursor& cursor, StackMemory& stack) {
  if (!step_by_go_frame_size(rule, cursor, stack)) {
    return step_by_frame_pointer(cursor, stack);
  }
  if (rule.kind == Kind::kGoInterrupt) {
    // The signal handler pushed the interrupted function's link register.
    cursor.registers[kLinkRegister] = stack.read(cursor.sp()).value_or(0);
    cursor.registers[kStackPointer] += 2 * kWordBytes;
    cursor.was_interrupted = true;
  }
  return true;
}

// A function that has made a frame is left to the frame pointer, as a return address on the stack
// does not tell where that frame ends.
std::vector<CallerGuess> guess_callers(const Cursor& cursor, StackMemory& /*stack*/,
                                       bool /*is_forwarder*/) {
  Cursor caller = cursor;
  caller.return_to(cursor.registers[kLinkRegister], cursor.sp());
  return {{caller, true}};
}

void settle_stack_pointer(const UnwindRule& rule, Cursor& cursor) {
  const uint64_t record = cursor.registers[kFramePointer];
  const uint32_t depth = rule.depth_of(kFramePointer);
  if (rule.kind == Kind::kGo || rule.kind == Kind::kGoInterrupt) {
    cursor.registers[kStackPointer] = record + kWordBytes;
    cursor.has_exact_stack_pointer = true;
  } else if (depth != 0 && rule.cfa.kind == RegisterRule::Kind::kInRegister &&
             rule.cfa.source == kStackPointer) {
    cursor.registers[kStackPointer] = record + depth - rule.cfa.value;
    cursor.has_exact_stack_pointer = true;
  } else if (rule.kind == Kind::kSignal) {
    // The kernel puts a frame record just above the signal's context, whose size is this unless the
    // thread uses very long vectors.
    constexpr uint64_t kContextBytes = 4688;
    cursor.registers[kStackPointer] = record - kContextBytes;
  }
}

}  // namespace phaseprof
