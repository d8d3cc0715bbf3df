// Reads what clang, or LLVM in another program, is working on.
#include "reader.bpf.h"

__weak __noinline int read_llvm_causes(void) {
  return add_no_subject(PP_UNKNOWN_COMPILER);
}
