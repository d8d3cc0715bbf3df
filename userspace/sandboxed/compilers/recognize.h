// Tells whether a file is part of a compiler, and how to read its memory. For the sandbox only.
#pragma once

#include "sandbox/answers.h"

namespace phaseprof {

CompilerFile recognize_compiler(int descriptor);

}  // namespace phaseprof
