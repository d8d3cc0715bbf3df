#pragma once

namespace phaseprof {

// The argument that makes the program serve questions on its standard input.
inline constexpr const char* kSandboxCommand = "internal-parser";

// Confines this process, then answers until the socket closes.
void serve_questions();

}  // namespace phaseprof
