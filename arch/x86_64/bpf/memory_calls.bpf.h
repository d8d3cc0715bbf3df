// The system calls of x86-64 that can take pages away from the calling process.
#pragma once

#include "bpf/machine.bpf.h"

#define MAP_FIXED 0x10

static __always_inline bool may_release_32_bit_memory(long number) {
  switch (number) {
    case 1:    // exit
    case 11:   // execve
    case 45:   // brk
    case 91:   // munmap
    case 163:  // mremap
    case 192:  // mmap2
    case 219:  // madvise
    case 252:  // exit_group
    case 358:  // execveat
      return true;
    default:
      return false;
  }
}

static __always_inline bool may_release_memory(long number, const struct pt_regs* regs) {
  if (is_32_bit(regs)) {
    return may_release_32_bit_memory(number);
  }
  switch (number) {
    case 9:  // mmap
      return (regs->r10 & MAP_FIXED) != 0;
    case 11:   // munmap
    case 12:   // brk
    case 25:   // mremap
    case 28:   // madvise
    case 59:   // execve
    case 60:   // exit
    case 67:   // shmdt
    case 77:   // ftruncate
    case 231:  // exit_group
    case 322:  // execveat
    case 440:  // process_madvise
      return true;
    default:
      return false;
  }
}
