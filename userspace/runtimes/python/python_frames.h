#pragma once

#include <span>

#include "bpf/runtimes/python_layout.h"
#include "model/causes.h"
#include "sandbox/answers.h"

namespace phaseprof {

// One call of the interpreter's loop.
struct PythonLoop {
  uint64_t address = 0;                   // Within its native frame.
  std::vector<SourceFunction> functions;  // The innermost first.
};

// Interprets what bpf/runtimes/python.bpf.c read. The innermost loop is first.
std::vector<PythonLoop> python_loops(std::span<const CauseItem> items);

}  // namespace phaseprof
