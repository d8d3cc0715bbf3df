// Recognizes the libraries of LLVM and clang, and programs into which they are linked.
#pragma once

#include "sandboxed/compilers/binary.h"

namespace phaseprof {

// The layout is a pp_llvm_layout.
std::optional<CompilerPart> recognize_llvm(const CompilerBinary& binary);

// The layout is a pp_clang_layout.
std::optional<CompilerPart> recognize_clang(const CompilerBinary& binary);

}  // namespace phaseprof
