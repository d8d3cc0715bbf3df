// The registers of arm64, and the conventions that the programs rely on. arch/README.md says what
// each name means.
#pragma once

#include "bpf/state.bpf.h"

#define REGISTER_GOROUTINE 28
#define REGISTER_FRAME_POINTER 29
#define REGISTER_STACK_POINTER 31
#define REGISTER_PROGRAM_COUNTER 32
#define HAS_LINK_REGISTER 1
#define LONGEST_INSTRUCTION 4
// There is no red zone, but Go keeps its caller's frame pointer just below the stack pointer.
#define RED_ZONE_BYTES 16

#define C_ARGUMENT_1(state) ((state)->regs[0])
#define C_ARGUMENT_2(state) ((state)->regs[1])
#define C_ARGUMENT_3(state) ((state)->regs[2])
#define C_RESULT(state) ((state)->regs[0])
#define GO_ARGUMENT_1(state) ((state)->regs[0])
#define GO_ARGUMENT_2(state) ((state)->regs[1])
#define GOROUTINE(state) ((state)->regs[REGISTER_GOROUTINE])
#define CPU_FLAGS(state) ((state)->pstate >> 28 & 15)
#define LINK_REGISTER(state) ((state)->regs[30])

// Before Go 1.21, the frame pointer chain breaks when a stack grows, and at a switch of stacks.
#define GO_KEEPS_FRAME_POINTERS 0

// Where Go's asmcgocall saves two words before it calls C, and where cgocallback saves one.
#define GO_SAVED_GOROUTINE_OFFSET 0
#define GO_SAVED_DEPTH_OFFSET 8
#define GO_PREVIOUS_SP_OFFSET 16

// A callee saves its caller's registers just above the return address. If it is a small wrapper, it
// may leave that to its own callee, just below.
#define FIRST_SAVED_REGISTER_WORD 10
#define LAST_SAVED_REGISTER_WORD (-13)

#define STATE_IS_32_BIT 0x10

static __always_inline __u64 stack_position(__u64 stack_pointer) {
  return stack_pointer - sizeof(__u64);
}

static __always_inline __u64 without_signature(__u64 return_address) {
  return return_address & settings.code_address_bits;
}

static __always_inline void copy_argument_registers(__u64* to, const struct pt_regs* state) {
  to[0] = state->regs[0];
  to[1] = state->regs[1];
  to[2] = state->regs[2];
  to[3] = state->regs[3];
  to[4] = state->regs[4];
  to[5] = state->regs[5];
  to[6] = state->regs[6];
  to[7] = state->regs[7];
  to[8] = state->regs[8];
  to[9] = state->regs[9];
  to[10] = state->regs[10];
  to[11] = state->regs[11];
  to[12] = state->regs[12];
  to[13] = state->regs[13];
  to[14] = state->regs[14];
  to[15] = state->regs[15];
}

static __always_inline bool is_32_bit(const struct pt_regs* state) {
  return (state->pstate & STATE_IS_32_BIT) != 0;
}

// Returns false if the thread runs 32-bit code. The kernel keeps the registers in DWARF order.
static __always_inline bool copy_user_registers(__u64* to, struct task_struct* task) {
  const struct pt_regs* state = (void*)bpf_task_pt_regs(task);
  bpf_probe_read_kernel(to, PP_REGISTERS * sizeof(__u64), state);
  return !is_32_bit(state);
}

// Whether the thread with these registers is in execve or execveat.
static __always_inline bool is_in_exec(const struct pt_regs* state) {
  int number = KERNEL_READ(state, syscallno);
  return (KERNEL_READ(state, pstate) & STATE_IS_32_BIT) != 0 ? number == 11 || number == 387
                                                             : number == 221 || number == 281;
}

// A breakpoint leaves the program counter where it was.
static __always_inline bool is_past_breakpoint(__u64 program_counter) {
  return false;
}

// Whether the instruction before this address is bl or blr.
static __always_inline bool follows_call(__u64 return_address) {
  __u32 code = user_word(return_address - 8) >> 32;
  return code >> 26 == 0x25 || (code & 0xfffffc1f) == 0xd63f0000;
}

// The stack pointer of the function to which the address in `slot` returns. That function's frame
// pointer is saved in the word before, and lies `frame_pointer_offset` above its stack pointer.
static __always_inline __u64 stack_pointer_of_caller(__u64 slot, __u64 frame_pointer_offset) {
  return user_word(slot - sizeof(__u64)) - frame_pointer_offset;
}
