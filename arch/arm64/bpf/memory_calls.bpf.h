// The system calls of arm64 that can take pages away from the calling process.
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
    case 220:  // madvise
    case 248:  // exit_group
    case 387:  // execveat
      return true;
    default:
      return false;
  }
}

static __always_inline bool may_release_memory(long number, const struct pt_regs* state) {
  if (is_32_bit(state)) {
    return may_release_32_bit_memory(number);
  }
  switch (number) {
    case 222:  // mmap
      return (state->regs[3] & MAP_FIXED) != 0;
    case 46:   // ftruncate
    case 93:   // exit
    case 94:   // exit_group
    case 197:  // shmdt
    case 214:  // brk
    case 215:  // munmap
    case 216:  // mremap
    case 221:  // execve
    case 233:  // madvise
    case 281:  // execveat
    case 440:  // process_madvise
      return true;
    default:
      return false;
  }
}
