#include "base/version.h"

namespace phaseprof {

const char* version() {
  return PHASEPROF_VERSION;
}

}  // namespace phaseprof
