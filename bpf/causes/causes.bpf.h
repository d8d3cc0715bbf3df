// How the sampler asks what the sampled compiler is working on.
#pragma once

#include "reader.bpf.h"

// Leaves the current thread's items in the CPU's cause_scratch. Returns the pp_compiler_part whose
// reader made them. The scratch's `bytes` is 0 if the thread is not running a compiler.
int read_causes(__u64 stack_pointer, __u32 kernel_frames);

// To be called if the items were not sent after all, since userspace then lacks their texts.
static __always_inline void forget_sent_texts(void) {
  struct cause_scratch* scratch = find_cause_scratch();
  if (scratch != NULL) {
    scratch->salt += 1;
  }
}
