// For the sandbox only.
#pragma once

#include <vector>

#include "sandbox/answers.h"

namespace phaseprof {

// Disassembles code of either architecture, that of x86-64 in AT&T syntax. Whatever is no valid
// instruction is shown as `(bad)`.
std::vector<InstructionText> disassemble(const CodeBytes& code);

}  // namespace phaseprof
