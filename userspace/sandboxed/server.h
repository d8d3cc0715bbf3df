#pragma once

namespace phaseprof {

// Confines this process, then answers until the socket closes.
void serve_questions();

}  // namespace phaseprof
