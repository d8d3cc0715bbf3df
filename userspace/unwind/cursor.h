#pragma once

#include "model/machine.h"

namespace phaseprof {

// Where a walk has got to.
struct Cursor {
  Registers registers{};
  bool was_interrupted = true;  // If false, the program counter is a return address.
  // On arm64 a frame record may lie anywhere in its frame. After a step by the frame pointer, the
  // stack pointer is therefore only a lower bound.
  bool has_exact_stack_pointer = true;

  uint64_t pc() const { return registers[kProgramCounter]; }
  uint64_t sp() const { return registers[kStackPointer]; }

  void return_to(uint64_t return_address, uint64_t stack_pointer) {
    registers[kProgramCounter] = without_signature(return_address);
    registers[kStackPointer] = stack_pointer;
    was_interrupted = false;
  }
};

}  // namespace phaseprof
