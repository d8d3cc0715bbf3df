#pragma once

namespace phaseprof {

const char* version();

}  // namespace phaseprof
