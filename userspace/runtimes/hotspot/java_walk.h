// Walks the frames of HotSpot's generated code.
//
// There are two kinds of frame. A compiled method's has a size that its blob gives. The
// interpreter's, like that of most stubs, is found from the frame pointer:
//
//   fp + 8    the return address
//   fp + 0    the caller's frame pointer
//   fp - 8    the caller's stack pointer, from before an adapter moved the arguments
//   fp - 24   the method
//
// That holds at every call, but a sample may come while the innermost frame is being built or taken
// down. So for that frame the walk makes a list of guesses, the likeliest first. It takes the first
// from which every return address follows a call, all the way to the stub through which native code
// calls Java. If none does, it gives no frames at all.
#pragma once

#include "runtimes/hotspot/jvm_code.h"
#include "unwind/unwinder.h"

namespace phaseprof {

struct JavaFrame {
  SourceFunction function;
  uint64_t stack_pointer = 0;
};

struct JavaWalk {
  std::vector<JavaFrame> frames;  // The innermost first.
  Cursor caller;                  // In the native code that called them.
};

std::optional<JavaWalk> walk_java_frames(JvmCode& code, JvmMemory& memory, const StackWindow& stack,
                                         const Cursor& cursor);

}  // namespace phaseprof
