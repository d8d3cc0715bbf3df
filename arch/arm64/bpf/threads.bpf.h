// Finds a thread's thread-local variables on arm64.
//
//   struct pthread      which holds the thread's id, and whose address pthread_self() returns
//   the thread pointer  points at two words: the address of glibc's table of blocks, and 0
//   the blocks          of the program and of the libraries that it started with
#pragma once

#include "bpf/state.bpf.h"

// More than the size of struct pthread in any C library.
#define THREAD_STRUCT_BYTES 4096
#define THREAD_POINTER_ALIGNMENT 16
#define MAX_STATIC_LOCALS_BYTES (16 << 20)

// The main thread's table follows its blocks, and its first entry is the first block.
static long stop_at_thread_pointer(__u32 index, __u64* place) {
  __u64 table = user_word(*place);
  if (table - *place - 1 < MAX_STATIC_LOCALS_BYTES && user_word(*place + sizeof(__u64)) == 0 &&
      user_word(table + 2 * sizeof(__u64)) - *place - 2 * sizeof(__u64) < PAGE_BYTES) {
    return 1;
  }
  *place += THREAD_POINTER_ALIGNMENT;
  return 0;
}

// A program sets its main thread's pointer without a system call, and the kernel copies it only
// when the thread leaves its CPU. Until then it is found from the address of the thread's id, which
// the C library has told the kernel.
static __always_inline __u64 find_thread_pointer(struct task_struct* task) {
  __u64 saved = KERNEL_READ(task, thread.uw.tp_value);
  __u64 id = (__u64)KERNEL_READ(task, clear_child_tid);
  if (id == 0 || saved - id < THREAD_STRUCT_BYTES) {
    return saved;
  }
  __u64 place = id & ~(THREAD_POINTER_ALIGNMENT - 1ULL);
  bpf_loop(THREAD_STRUCT_BYTES / THREAD_POINTER_ALIGNMENT + 1, stop_at_thread_pointer, &place, 0);
  return place - id < THREAD_STRUCT_BYTES ? place : saved;
}

// Whether pthread_self() returns `id` in that thread.
static __always_inline bool is_id_of_thread(__u64 id, __u64 thread_pointer) {
  return thread_pointer - id < THREAD_STRUCT_BYTES;
}

// Returns the address of a library's thread-local variable, or 0 if the thread has none yet. The
// slot of the library's global offset table holds a TLS descriptor: a function and its argument.
static __always_inline __u64 find_thread_locals(__u64 thread_pointer, __u64 slot) {
  __u64 argument = user_word(slot + sizeof(__u64));
  if (argument < MAX_STATIC_LOCALS_BYTES) {
    return argument != 0 ? thread_pointer + argument : 0;
  }
  // For a library that was loaded later, it points at the library's number and an offset.
  __u64 library = user_word(argument);
  __u64 table = user_word(thread_pointer);
  if (library == 0 || library > user_word(table - 2 * sizeof(__u64))) {
    return 0;
  }
  __u64 block = user_word(table + library * 2 * sizeof(__u64));
  return block == 0 || block == ~0ULL ? 0 : block + user_word(argument + sizeof(__u64));
}
