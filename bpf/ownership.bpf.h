// For a recording that a user without root asked for: which processes that user may see.
//
// The tree starts with a process of the user's own, and a process can gain privileges only by an
// exec. So it is enough to check the first process, and then each exec.
#pragma once

#include "state.bpf.h"

#define DUMPABLE_BITS 3
#define DUMPABLE_BY_OWNER 1
#define BINPRM_FLAGS_ENFORCE_NONDUMP 1

// Later kernels made a bitmap of the mm's flags, and then moved this one to a structure of its own.
struct mm_struct___bitmap {
  struct {
    unsigned long first_word;
  } flags;
} __attribute__((preserve_access_index));

enum task_dumpable___moved { TASK_DUMPABLE_OFF___moved };

struct task_exec_state___moved {
  enum task_dumpable___moved dumpable;
} __attribute__((preserve_access_index));

struct task_struct___moved {
  struct task_exec_state___moved* exec_state;
} __attribute__((preserve_access_index));

// Whether the kernel lets a process's own user read its memory. If the kernel keeps that in a place
// that is unknown here, the answer is no.
__weak __noinline int is_dumpable(__u64 task_address) {
  struct task_struct* task = (void*)task_address;
  struct task_struct___moved* moved = (void*)task_address;
  struct mm_struct* mm = KERNEL_READ(task, mm);
  struct mm_struct___bitmap* with_bitmap = (void*)mm;
  __u64 flags = 0;
  if (bpf_core_field_exists(moved->exec_state)) {
    flags = KERNEL_READ(moved, exec_state, dumpable);
  } else if (bpf_core_field_exists(with_bitmap->flags)) {
    bpf_core_read(&flags, sizeof(flags), &with_bitmap->flags);
  } else if (bpf_core_field_exists(mm->flags)) {
    flags = KERNEL_READ(mm, flags);
  }
  return (flags & DUMPABLE_BITS) == DUMPABLE_BY_OWNER;
}

static __always_inline bool is_owners(__u64 task_address) {
  struct task_struct* task = (void*)task_address;
  const struct cred* credentials = KERNEL_READ(task, real_cred);
  return KERNEL_READ(credentials, uid.val) == settings.owner_uid &&
         KERNEL_READ(credentials, euid.val) == settings.owner_uid &&
         KERNEL_READ(credentials, suid.val) == settings.owner_uid && is_dumpable(task_address);
}

// Whether the current thread has just run a program that gained privileges, or that its user may
// execute but not read.
static __always_inline bool is_hidden_exec(struct linux_binprm* program) {
  return settings.has_owner &&
         (BPF_CORE_READ_BITFIELD_PROBED(program, secureexec) != 0 ||
          (KERNEL_READ(program, interp_flags) & BINPRM_FLAGS_ENFORCE_NONDUMP) != 0 ||
          !is_dumpable(bpf_get_current_task()));
}

// A process that holds secrets, such as a key agent, may ask not to be dumped at any time.
static __always_inline bool is_memory_hidden(struct task_struct* task) {
  return settings.has_owner && KERNEL_READ(task, mm) != NULL &&
         !is_dumpable(bpf_get_current_task());
}
