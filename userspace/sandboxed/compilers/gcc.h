#pragma once

#include "sandboxed/compilers/binary.h"

namespace phaseprof {

// Recognizes cc1, cc1plus and lto1. The layout is a pp_gcc_layout.
std::optional<CompilerPart> recognize_gcc(const CompilerBinary& binary);

}  // namespace phaseprof
