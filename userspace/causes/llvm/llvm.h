#pragma once

#include "causes/compiler.h"

namespace phaseprof {

// Interprets what bpf/causes/llvm/ reads from clang, and from LLVM in rustc and in linkers.
Compiler llvm_compiler();

}  // namespace phaseprof
