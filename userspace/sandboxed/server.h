#pragma once

namespace phaseprof {

// Confines this process, and then answers the requests on standard input until that socket closes.
void serve_questions();

}  // namespace phaseprof
