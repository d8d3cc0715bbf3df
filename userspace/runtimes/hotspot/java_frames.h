// What a walk of HotSpot's frames must know of the machine. Each folder of arch/ defines these.
#pragma once

#include <span>

#include "runtimes/hotspot/jvm_code.h"

namespace phaseprof {

// Between a call and the callee's finished frame, this register may hold the return address.
uint8_t java_return_register();
// Meanwhile one of these holds the caller's stack pointer, depending on the version.
std::span<const uint8_t> java_sender_registers();
// How far an interpreted frame may reach into the room that its caller has kept for operands.
uint64_t java_frame_overlap();

bool follows_java_call(const JvmCode::Place& place);

// How much of a compiled method's frame exists.
enum class FrameState : uint8_t {
  kWholeOrUnknown,
  kNone,
  kOnlyRecord,   // The return address and the caller's frame pointer are on top of the stack.
  kUnsavedRoom,  // The stack pointer has moved, but the caller's frame pointer is not yet saved.
};

FrameState read_prologue(const JvmCode::Place& place);
FrameState read_epilogue(const JvmCode::Place& place);

}  // namespace phaseprof
