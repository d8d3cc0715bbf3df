// Reads what gcc is working on.
#include "reader.bpf.h"

__weak __noinline int read_gcc_causes(void) {
  return add_no_subject(PP_UNKNOWN_COMPILER);
}
