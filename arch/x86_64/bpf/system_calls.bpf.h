// The numbers and arguments of the system calls of x86-64 that the programs look at. The calls of
// 32-bit programs have other numbers, and are not understood.
#pragma once

#include "bpf/machine.bpf.h"

#define CALL_NUMBER(regs) ((regs)->orig_ax)
#define CALL_ARGUMENT_1(regs) ((regs)->di)
#define CALL_ARGUMENT_2(regs) ((regs)->si)
#define CALL_ARGUMENT_3(regs) ((regs)->dx)
#define CALL_ARGUMENT_4(regs) ((regs)->r10)
#define CALL_ARGUMENT_5(regs) ((regs)->r8)

enum system_call {
  CALL_NONE = -1,  // The thread entered the kernel through a fault or an interrupt.
  CALL_READ = 0,
  CALL_WRITE = 1,
  CALL_OPEN = 2,
  CALL_STAT = 4,
  CALL_LSTAT = 6,
  CALL_POLL = 7,
  CALL_PREAD = 17,
  CALL_PWRITE = 18,
  CALL_READV = 19,
  CALL_WRITEV = 20,
  CALL_SELECT = 23,
  CALL_NANOSLEEP = 35,
  CALL_SENDFILE = 40,
  CALL_CONNECT = 42,
  CALL_ACCEPT = 43,
  CALL_SENDTO = 44,
  CALL_RECVFROM = 45,
  CALL_SENDMSG = 46,
  CALL_RECVMSG = 47,
  CALL_CLONE = 56,
  CALL_VFORK = 58,
  CALL_WAIT4 = 61,
  CALL_SEMOP = 65,
  CALL_FCNTL = 72,
  CALL_FLOCK = 73,
  CALL_FSYNC = 74,
  CALL_FDATASYNC = 75,
  CALL_RENAME = 82,
  CALL_CREAT = 85,
  CALL_LINK = 86,
  CALL_UNLINK = 87,
  CALL_SYNC = 162,
  CALL_GETDENTS = 217,
  CALL_SEMTIMEDOP = 220,
  CALL_CLOCK_NANOSLEEP = 230,
  CALL_EPOLL_WAIT = 232,
  CALL_WAITID = 247,
  CALL_OPENAT = 257,
  CALL_UNLINKAT = 263,
  CALL_RENAMEAT = 264,
  CALL_LINKAT = 265,
  CALL_PSELECT = 270,
  CALL_PPOLL = 271,
  CALL_SPLICE = 275,
  CALL_EPOLL_PWAIT = 281,
  CALL_FALLOCATE = 285,
  CALL_ACCEPT4 = 288,
  CALL_RECVMMSG = 299,
  CALL_SYNCFS = 306,
  CALL_SENDMMSG = 307,
  CALL_RENAMEAT2 = 316,
  CALL_COPY_FILE_RANGE = 326,
  CALL_STATX = 332,
  CALL_IO_URING_SETUP = 425,
  CALL_CLONE3 = 435,
  CALL_OPENAT2 = 437,
  CALL_EPOLL_PWAIT2 = 441,
};

// Whether the call works on files or directories, and so takes a file system's locks.
static __always_inline bool is_file_system_call(__u64 call) {
  switch (call) {
    case CALL_OPEN:
    case CALL_STAT ... CALL_LSTAT:
    case CALL_FSYNC ... CALL_UNLINK:
    case CALL_SYNC:
    case CALL_GETDENTS:
    case CALL_OPENAT ... CALL_LINKAT:
    case CALL_FALLOCATE:
    case CALL_SYNCFS:
    case CALL_RENAMEAT2:
    case CALL_COPY_FILE_RANGE:
    case CALL_STATX:
    case CALL_OPENAT2:
      return true;
    default:
      return false;
  }
}
