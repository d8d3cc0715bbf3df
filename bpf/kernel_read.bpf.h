// Reads fields of the kernel's structures, whatever their size in the running kernel.
//
// libbpf's BPF_CORE_READ adjusts a field's offset for the running kernel, but not its size. For
// example, task_struct's on_cpu shrank from four bytes to one, and reading four then took in its
// neighbours, so every sleeping thread seemed to be running. KERNEL_READ is called in the same way,
// and reads no more bytes than the field has. A field that has been renamed stops the programs from
// loading, so that change cannot go unnoticed either.
#pragma once

#include "vmlinux.h"
// The helpers need the kernel's types first.
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

// The machine is little-endian, so a field that has become narrower is extended with zeros.
#define KERNEL_READ_1(pointer, field)                                                             \
  ({                                                                                              \
    typeof(pointer) read_from = (pointer);                                                        \
    typeof(((void)0, read_from->field)) read_value = 0;                                           \
    __u32 read_bytes = bpf_core_field_size(read_from->field);                                     \
    bpf_core_read(&read_value, read_bytes < sizeof(read_value) ? read_bytes : sizeof(read_value), \
                  &read_from->field);                                                             \
    read_value;                                                                                   \
  })
#define KERNEL_READ_2(pointer, a, b) KERNEL_READ_1(KERNEL_READ_1(pointer, a), b)
#define KERNEL_READ_3(pointer, a, b, c) KERNEL_READ_1(KERNEL_READ_2(pointer, a, b), c)
#define KERNEL_READ_4(pointer, a, b, c, d) KERNEL_READ_1(KERNEL_READ_3(pointer, a, b, c), d)
#define KERNEL_READ_FOR(a, b, c, d, macro, ...) macro

// KERNEL_READ(task, mm, start_stack) is task->mm->start_stack, or 0 if a pointer on the way is
// null.
#define KERNEL_READ(pointer, ...)                                                             \
  KERNEL_READ_FOR(__VA_ARGS__, KERNEL_READ_4, KERNEL_READ_3, KERNEL_READ_2, KERNEL_READ_1, 0) \
  (pointer, __VA_ARGS__)
