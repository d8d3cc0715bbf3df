#pragma once

#include "causes/compiler.h"

namespace phaseprof {

// Interprets what bpf/causes/gcc.bpf.c reads from cc1, cc1plus and lto1.
Compiler gcc_compiler();

}  // namespace phaseprof
