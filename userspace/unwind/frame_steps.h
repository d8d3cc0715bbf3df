// The steps from a frame to its caller that do not use call frame information. Each returns false,
// and leaves the cursor as it was, if it cannot be made. All but the first depend on the machine,
// and each folder of arch/ defines them.
#pragma once

#include <vector>

#include "unwind/cursor.h"
#include "unwind/stack_memory.h"
#include "unwind_tables/unwind_rule.h"

namespace phaseprof {

bool step_by_frame_pointer(Cursor& cursor, StackMemory& stack);

// For a rule of one of the kinds for Go.
bool step_go(const UnwindRule& rule, Cursor& cursor, StackMemory& stack);

struct CallerGuess {
  Cursor caller;
  // The call may have been to another function, which ended in a jump to this one.
  bool may_have_jumped = false;
};

// Where the caller of an interrupted function without tables may be, the likeliest first.
// `is_forwarder` says that the function is a PLT stub, or may be one.
std::vector<CallerGuess> guess_callers(const Cursor& cursor, StackMemory& stack, bool is_forwarder);

// Makes the stack pointer exact, if the frame's rule says how far it is from the frame pointer.
void settle_stack_pointer(const UnwindRule& rule, Cursor& cursor);

}  // namespace phaseprof
