// Finds a thread's thread-local variables on x86-64.
#pragma once

#include "bpf/state.bpf.h"

static __always_inline __u64 find_thread_pointer(struct task_struct* task) {
  return KERNEL_READ(task, thread.fsbase);
}

// Whether pthread_self() returns `id` in that thread.
static __always_inline bool is_id_of_thread(__u64 id, __u64 thread_pointer) {
  return id == thread_pointer;
}

// Returns the address of a library's thread-local variables, or 0 if the thread has none yet. The
// slot of the library's global offset table holds its number.
static __always_inline __u64 find_thread_locals(__u64 thread_pointer, __u64 slot) {
  // glibc's table of blocks has two words for each library. Its length comes just before it.
  __u64 library = user_word(slot);
  __u64 table = user_word(thread_pointer + sizeof(__u64));
  if (library == 0 || library > user_word(table - 2 * sizeof(__u64))) {
    return 0;
  }
  __u64 block = user_word(table + library * 2 * sizeof(__u64));
  // The block of a library that was loaded later is -1 until the thread first uses it.
  return block == ~0ULL ? 0 : block;
}
