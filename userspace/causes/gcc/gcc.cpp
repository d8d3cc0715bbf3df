#include "causes/gcc/gcc.h"

namespace phaseprof {

Compiler gcc_compiler() {
  return {PP_PART_GCC, {"cc1", "cc1plus", "lto1"}, {"cc1", "cc1plus", "lto1"}, assemble_chain};
}

}  // namespace phaseprof
