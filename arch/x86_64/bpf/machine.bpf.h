// The registers of x86-64, and the conventions that the programs rely on. arch/README.md says what
// each name means.
#pragma once

#include "bpf/state.bpf.h"

#define REGISTER_FRAME_POINTER 6
#define REGISTER_STACK_POINTER 7
#define REGISTER_GOROUTINE 14
#define REGISTER_PROGRAM_COUNTER 16
#define HAS_LINK_REGISTER 0
#define LONGEST_INSTRUCTION 15
#define RED_ZONE_BYTES 128

#define C_ARGUMENT_1(regs) ((regs)->di)
#define C_ARGUMENT_2(regs) ((regs)->si)
#define C_ARGUMENT_3(regs) ((regs)->dx)
#define C_RESULT(regs) ((regs)->ax)
#define GO_ARGUMENT_1(regs) ((regs)->ax)
#define GO_ARGUMENT_2(regs) ((regs)->bx)
#define GOROUTINE(regs) ((regs)->r14)
#define CPU_FLAGS(regs) ((regs)->flags)
#define LINK_REGISTER(regs) 0

// Where Go's asmcgocall saves two words before it calls C, and where cgocallback saves one.
#define GO_SAVED_DEPTH_OFFSET 0
#define GO_SAVED_GOROUTINE_OFFSET 8
#define GO_PREVIOUS_SP_OFFSET 0

#define GO_KEEPS_FRAME_POINTERS 1

// A callee pushes its caller's registers, so they lie in these words around the return address.
#define FIRST_SAVED_REGISTER_WORD (-1)
#define LAST_SAVED_REGISTER_WORD (-12)

static __always_inline __u64 stack_position(__u64 stack_pointer) {
  return stack_pointer;
}

static __always_inline __u64 without_signature(__u64 return_address) {
  return return_address;
}

static __always_inline void copy_argument_registers(__u64* to, const struct pt_regs* regs) {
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
}

static __always_inline bool is_32_bit_code(__u64 code_segment) {
  return (code_segment & 0xffff) == 0x23;
}

static __always_inline bool is_32_bit(const struct pt_regs* regs) {
  return is_32_bit_code(regs->cs);
}

// Returns false if the thread runs 32-bit code.
static __always_inline bool copy_user_registers(__u64* to, struct task_struct* task) {
  struct pt_regs regs;
  bpf_probe_read_kernel(&regs, sizeof(regs), (void*)bpf_task_pt_regs(task));
  copy_argument_registers(to, &regs);
  to[REGISTER_PROGRAM_COUNTER] = regs.ip;
  return !is_32_bit(&regs);
}

// Whether the thread with these registers is in execve or execveat.
static __always_inline bool is_in_exec(const struct pt_regs* regs) {
  __u64 number = KERNEL_READ(regs, orig_ax);
  return is_32_bit_code(KERNEL_READ(regs, cs)) ? number == 11 || number == 358
                                               : number == 59 || number == 322;
}

// A breakpoint leaves the program counter at the next byte.
static __always_inline bool is_past_breakpoint(__u64 program_counter) {
  __u8 byte = 0;
  return bpf_probe_read_user(&byte, 1, (void*)program_counter - 1) == 0 && byte == 0xcc;
}

// Whether one of the usual forms of a call ends at this address.
static __always_inline bool follows_call(__u64 return_address) {
  __u64 code = user_word(return_address - 8);
  bool is_direct = (code >> 24 & 0xff) == 0xe8;
  bool is_through_register = (code >> 48 & 0xf8ff) == 0xd0ff;
  bool is_through_memory = (code >> 40 & 0xf8ff) == 0x50ff || (code >> 16 & 0xffff) == 0x15ff;
  return is_direct || is_through_register || is_through_memory;
}

// The stack pointer of the function to which the address in `slot` returns.
static __always_inline __u64 stack_pointer_of_caller(__u64 slot, __u64 frame_pointer_offset) {
  return slot + sizeof(__u64);
}
