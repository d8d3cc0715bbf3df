// Learns from a few of a compiler's small functions what its headers do not say: where its private
// variables are, and how a frame happens to be laid out. Each function here returns nothing unless
// the code is of the expected form. Each folder of arch/ defines them.
#pragma once

#include "bpf/causes/llvm/layout.h"
#include "sandboxed/compilers/binary.h"

namespace phaseprof {

struct ThreadLocal {
  uint64_t module_slot = 0;  // As in pp_llvm_layout.
  int64_t offset = 0;
};

// The address of the static variable that the function returns, or 0 if it does anything else.
uint64_t returned_variable(const CompilerBinary& binary, CompilerBinary::Symbol function);

// The thread-local variable that the function returns.
std::optional<ThreadLocal> returned_thread_local(const CompilerBinary& binary,
                                                 CompilerBinary::Symbol function);

// The displacements of the function's operands in memory, in order, other than those on the stack.
std::vector<int64_t> accessed_offsets(const CompilerBinary& binary,
                                      CompilerBinary::Symbol function);

// The places at which PassManager<Function>::run calls a pass.
std::vector<pp_llvm_pass_call> find_pass_calls(const CompilerBinary& binary,
                                               CompilerBinary::Symbol run);

// The text of a function that does nothing but return a constant llvm::StringRef.
std::optional<std::string> returned_text(const CompilerBinary& binary, uint64_t function);

}  // namespace phaseprof
