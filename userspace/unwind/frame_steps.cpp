#include "unwind/frame_steps.h"

namespace phaseprof {

bool step_by_frame_pointer(Cursor& cursor, StackMemory& stack) {
  const uint64_t record = cursor.registers[kFramePointer];
  const std::optional<uint64_t> next = stack.read(record);
  // The chain may move to another stack, but it never points below this stack's position.
  if (!next || *next == record ||
      (record < stack_position(cursor.sp()) && stack.main_copy_spans(record, cursor.sp()))) {
    return false;
  }
  const std::optional<uint64_t> return_address = stack.read(record + kWordBytes);
  if (!return_address) {
    return false;
  }
  cursor.return_to(*return_address, record + 2 * kWordBytes);
  cursor.registers[kFramePointer] = *next;
  cursor.has_exact_stack_pointer = kPushedByCall != 0;
  return true;
}

}  // namespace phaseprof
