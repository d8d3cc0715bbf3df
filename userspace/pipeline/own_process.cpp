#include "pipeline/own_process.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>

#include "base/fd.h"
#include "capture/programs.h"

namespace phaseprof {

void prepare_own_process() {
  const rlimit none{};
  setrlimit(RLIMIT_CORE, &none);
  // A core pattern that is a pipe ignores RLIMIT_CORE, but it does obey an empty coredump_filter.
  write_all(open_file("/proc/self/coredump_filter", O_WRONLY).get(), "0");
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
  // Copies of stacks come and go by the thousand, and should not each cost a mapping and its
  // faults. NOLINTBEGIN(concurrency-mt-unsafe): there are no other threads yet.
  mallopt(M_MMAP_THRESHOLD, 2 * PP_MAX_STACK_BYTES);
  mallopt(M_TRIM_THRESHOLD, 8 * PP_MAX_STACK_BYTES);
  // NOLINTEND(concurrency-mt-unsafe)
}

}  // namespace phaseprof
