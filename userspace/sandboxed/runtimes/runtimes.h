// The recognizers of language runtimes. runtimes/runtime_frames.h explains what they are for.
#pragma once

#include "sandboxed/compilers/binary.h"

namespace phaseprof {

// Its layout is a pp_python_layout.
std::optional<CompilerPart> recognize_python(const CompilerBinary& binary);
// Its layout is the ELF addresses of kHotSpotSymbols.
std::optional<CompilerPart> recognize_hotspot(const CompilerBinary& binary);

}  // namespace phaseprof
