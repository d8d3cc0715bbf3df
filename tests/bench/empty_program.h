// A BPF program that does nothing, for measuring what a tracepoint costs by itself.
#ifndef PHASEPROF_BENCH_EMPTY_PROGRAM_H
#define PHASEPROF_BENCH_EMPTY_PROGRAM_H

#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline int checked(long result) {
  if (result < 0) {
    perror("a system call failed");
    _exit(1);
  }
  return (int)result;
}

static inline int load_empty_program(void) {
  const struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                         {.code = BPF_JMP | BPF_EXIT}};
  static union bpf_attr request;
  request.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
  request.insn_cnt = 2;
  request.insns = (uintptr_t)return_zero;
  request.license = (uintptr_t) "GPL";
  return checked(syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof(request)));
}

static inline int attach(int program, const char* tracepoint) {
  static union bpf_attr request;
  request.raw_tracepoint.name = (uintptr_t)tracepoint;
  request.raw_tracepoint.prog_fd = program;
  return checked(syscall(SYS_bpf, BPF_RAW_TRACEPOINT_OPEN, &request, sizeof(request)));
}

#endif
