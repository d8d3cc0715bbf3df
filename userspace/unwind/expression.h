#pragma once

#include <optional>
#include <span>

#include "unwind/stack_memory.h"

namespace phaseprof {

// Evaluates a DWARF expression from call frame information. `initial`, if given, is pushed on the
// expression's stack first. The bytes may be untrusted. Returns no value if the expression is
// malformed, runs too long, or reads memory that the sample did not copy.
std::optional<uint64_t> evaluate(std::span<const uint8_t> expression, const Registers& registers,
                                 StackMemory& memory, std::optional<uint64_t> initial);

}  // namespace phaseprof
