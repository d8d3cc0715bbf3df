// Finds the open file behind a descriptor, and the values of the kernel's macros that describe it.
#pragma once

#include "kernel_read.bpf.h"

#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define S_IFREG 0100000
#define S_IFBLK 0060000
#define S_IFIFO 0010000

#define ANONYMOUS_INODE_MAGIC 0x09041934

#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10

// Returns NULL if the descriptor is not open.
static __always_inline struct file* file_of(struct task_struct* task, __u64 descriptor) {
  struct fdtable* table = task->files->fdt;
  struct file* file = NULL;
  if (descriptor < table->max_fds) {
    bpf_probe_read_kernel(&file, sizeof(void*), KERNEL_READ(table, fd) + descriptor);
  }
  return file;
}

static __always_inline __u32 type_of(struct file* file) {
  return KERNEL_READ(file, f_inode, i_mode) & S_IFMT;
}

static __always_inline struct sock* socket_of(struct file* file) {
  struct socket* socket = KERNEL_READ(file, private_data);
  return KERNEL_READ(socket, sk);
}
