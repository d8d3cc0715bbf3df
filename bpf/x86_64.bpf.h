// The registers of x86-64, and the calling conventions that the probes rely on.
#pragma once

#include "state.bpf.h"

#define REGISTER_FRAME_POINTER 6
#define REGISTER_STACK_POINTER 7
#define REGISTER_GOROUTINE 14
#define REGISTER_PROGRAM_COUNTER 16
#define BREAKPOINT 0xcc
#define LONGEST_INSTRUCTION 15
#define RED_ZONE_BYTES 128
#define USER_ADDRESS_LIMIT (1ULL << 56)

#define C_ARGUMENT_1(regs) ((regs)->di)
#define C_ARGUMENT_2(regs) ((regs)->si)
#define C_ARGUMENT_3(regs) ((regs)->dx)
#define C_RESULT(regs) ((regs)->ax)
#define GO_ARGUMENT_1(regs) ((regs)->ax)
#define GO_ARGUMENT_2(regs) ((regs)->bx)
#define GOROUTINE(regs) ((regs)->r14)
#define CPU_FLAGS(regs) ((regs)->flags)

static __always_inline void copy_registers(__u64* to, const struct pt_regs* regs) {
  to[0] = regs->ax;
  to[1] = regs->dx;
  to[2] = regs->cx;
  to[3] = regs->bx;
  to[4] = regs->si;
  to[5] = regs->di;
  to[6] = regs->bp;
  to[7] = regs->sp;
  to[8] = regs->r8;
  to[9] = regs->r9;
  to[10] = regs->r10;
  to[11] = regs->r11;
  to[12] = regs->r12;
  to[13] = regs->r13;
  to[14] = regs->r14;
  to[15] = regs->r15;
  to[16] = regs->ip;
}

static __always_inline bool is_32_bit_code(__u64 code_segment) {
  return (code_segment & 0xffff) == 0x23;
}

static __always_inline bool is_32_bit(const struct pt_regs* regs) {
  return is_32_bit_code(regs->cs);
}

// Whether the system call with this number is execve or execveat.
static __always_inline bool is_exec_call(__u64 number, __u64 code_segment) {
  return is_32_bit_code(code_segment) ? number == 11 || number == 358
                                      : number == 59 || number == 322;
}

static __always_inline bool is_user_mode(const struct pt_regs* regs) {
  return regs->ip < USER_ADDRESS_LIMIT;
}
