// Tells which release of LLVM a file is from, and so where the fields of its classes are.
#pragma once

#include "bpf/causes/llvm/layout.h"
#include "sandboxed/compilers/binary.h"

namespace phaseprof {

struct LlvmRelease {
  int version = 0;
  pp_llvm_offsets llvm{};
  pp_clang_offsets clang{};
};

// Returns null, and says why in `problem`, if the file's release is not one whose layout is known.
const LlvmRelease* find_llvm_release(const CompilerBinary& binary, std::string& problem);

// The file's constants, among which its strings are.
std::string_view constants_of(const CompilerBinary& binary);

}  // namespace phaseprof
