// The numbers and arguments of the system calls of arm64 that the programs look at. The calls of
// 32-bit programs have other numbers, and are not understood.
#pragma once

#include "bpf/machine.bpf.h"

#define CALL_NUMBER(state) ((__s64)(state)->syscallno)
#define CALL_ARGUMENT_1(state) ((state)->orig_x0)  // The call's result replaces x0.
#define CALL_ARGUMENT_2(state) ((state)->regs[1])
#define CALL_ARGUMENT_3(state) ((state)->regs[2])
#define CALL_ARGUMENT_4(state) ((state)->regs[3])
#define CALL_ARGUMENT_5(state) ((state)->regs[4])

enum system_call {
  CALL_NONE = -1,  // The thread entered the kernel through a fault or an interrupt.
  CALL_EPOLL_PWAIT = 22,
  CALL_FCNTL = 25,
  CALL_FLOCK = 32,
  CALL_UNLINKAT = 35,
  CALL_LINKAT = 37,
  CALL_RENAMEAT = 38,
  CALL_FALLOCATE = 47,
  CALL_OPENAT = 56,
  CALL_GETDENTS = 61,
  CALL_READ = 63,
  CALL_WRITE = 64,
  CALL_READV = 65,
  CALL_WRITEV = 66,
  CALL_PREAD = 67,
  CALL_PWRITE = 68,
  CALL_SENDFILE = 71,
  CALL_PSELECT = 72,
  CALL_PPOLL = 73,
  CALL_SPLICE = 76,
  CALL_SYNC = 81,
  CALL_FSYNC = 82,
  CALL_FDATASYNC = 83,
  CALL_WAITID = 95,
  CALL_NANOSLEEP = 101,
  CALL_CLOCK_NANOSLEEP = 115,
  CALL_SEMTIMEDOP = 192,
  CALL_SEMOP = 193,
  CALL_ACCEPT = 202,
  CALL_CONNECT = 203,
  CALL_SENDTO = 206,
  CALL_RECVFROM = 207,
  CALL_SENDMSG = 211,
  CALL_RECVMSG = 212,
  CALL_CLONE = 220,
  CALL_ACCEPT4 = 242,
  CALL_RECVMMSG = 243,
  CALL_WAIT4 = 260,
  CALL_SYNCFS = 267,
  CALL_SENDMMSG = 269,
  CALL_RENAMEAT2 = 276,
  CALL_COPY_FILE_RANGE = 285,
  CALL_STATX = 291,
  CALL_IO_URING_SETUP = 425,
  CALL_CLONE3 = 435,
  CALL_OPENAT2 = 437,
  CALL_EPOLL_PWAIT2 = 441,
  // arm64 lacks these older calls, so they get numbers that no call has.
  CALL_OPEN = 1 << 20,
  CALL_POLL,
  CALL_SELECT,
  CALL_VFORK,
  CALL_RENAME,
  CALL_CREAT,
  CALL_LINK,
  CALL_UNLINK,
  CALL_EPOLL_WAIT,
};

// Whether the call works on files or directories, and so takes a file system's locks.
static __always_inline bool is_file_system_call(__u64 call) {
  switch (call) {
    case 33 ... 38:  // mknodat, mkdirat, unlinkat, symlinkat, linkat and renameat
    case 45 ... 47:  // truncate, ftruncate and fallocate
    case 49 ... 50:  // chdir and fchdir
    case 54:         // fchownat
    case 79 ... 83:  // fstatat, fstat, sync, fsync and fdatasync
    case CALL_OPENAT:
    case CALL_GETDENTS:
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
