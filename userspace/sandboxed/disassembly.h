// For the sandbox only.
#pragma once

#include <vector>

#include "sandbox/answers.h"

namespace phaseprof {

// Disassembles in AT&T syntax. A byte that starts no valid instruction is shown as `(bad)`.
std::vector<InstructionText> disassemble(const CodeBytes& code);

}  // namespace phaseprof
