// Finds the code by which the interpreter tells clang's and LLVM's passes.
#pragma once

#include "bpf/causes/llvm/layout.h"
#include "sandboxed/compilers/binary.h"

namespace phaseprof {

// The functions whose presence on a stack names a pass. These are the run() of each pass and
// analysis of the new pass manager, and the larger jobs that no pass manager runs.
std::vector<NamedCode> find_pass_functions(const CompilerBinary& binary, pp_compiler_part part);

// The getPassName() of each legacy pass for which that returns a constant, with a size of 0.
// Their vtables are known by holding one of the `dump_functions` as their dumpPassStructure().
std::vector<NamedCode> find_legacy_pass_names(const CompilerBinary& binary,
                                              const pp_llvm_offsets& offsets,
                                              std::span<const uint64_t> dump_functions);

}  // namespace phaseprof
