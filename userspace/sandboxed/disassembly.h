// For the sandbox only.
#pragma once

#include <vector>

#include "sandbox/answers.h"

namespace phaseprof {

// In AT&T syntax. A byte that starts no instruction is one of its own, `(bad)`.
std::vector<InstructionText> disassemble(const CodeBytes& code);

}  // namespace phaseprof
