#pragma once

#include <optional>
#include <span>

#include "unwind/stack_memory.h"

namespace phaseprof {

// Evaluates a DWARF expression of call frame information, with `initial` on its stack if given.
// Safe on any bytes. Empty if it is malformed, runs too long or needs memory that was not copied.
std::optional<uint64_t> evaluate(std::span<const uint8_t> expression, const Registers& registers,
                                 StackMemory& memory, std::optional<uint64_t> initial);

}  // namespace phaseprof
