#pragma once

#include <sys/resource.h>

#include "base/clock.h"

namespace phaseprof {

inline Nanos cpu_time_of(const rusage& usage) {
  return std::chrono::seconds(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         std::chrono::microseconds(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

// The CPU time that this process, and all the children that it has waited for, have used.
inline Nanos cpu_time_with_children() {
  rusage own{};
  rusage children{};
  getrusage(RUSAGE_SELF, &own);
  getrusage(RUSAGE_CHILDREN, &children);
  return cpu_time_of(own) + cpu_time_of(children);
}

}  // namespace phaseprof
