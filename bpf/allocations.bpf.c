// Counts allocations into each thread's usage. It emits nothing: markers carry the totals.
//
// glibc keeps a block's size in the word before it. Reading that word when the block is handed out
// and when it is freed gives the live heap without a table of blocks.
#include "bpf/machine.bpf.h"
#include "sites.bpf.h"

static __always_inline __s64 block_bytes(__u64 block) {
  __u64 header = 0;
  if (block != 0) {
    bpf_probe_read_user(&header, sizeof(header), (void*)block - sizeof(header));
  }
  return header & ~7ULL;
}

static __always_inline void enter_allocator(struct thread_state* thread, __u8 allocator,
                                            struct pt_regs* regs) {
  __u64 first = C_ARGUMENT_1(regs);
  __u64 second = C_ARGUMENT_2(regs);
  __u64 third = C_ARGUMENT_3(regs);
  barrier_var(first);
  barrier_var(second);
  barrier_var(third);
  thread->allocator = allocator;
  thread->allocator_frame = PT_REGS_SP(regs);
  thread->allocator_extra = 0;
  thread->allocator_request = second;
  if (allocator == PP_MALLOC) {
    thread->allocator_request = first;
  } else if (allocator == PP_CALLOC) {
    thread->allocator_request = first * second;
  } else if (allocator == PP_REALLOC) {
    thread->allocator_extra = block_bytes(first);
  } else if (allocator == PP_POSIX_MEMALIGN) {
    thread->allocator_request = third;
    thread->allocator_extra = first;
  }
}

static __always_inline void leave_allocator(struct thread_state* thread,
                                            struct process_state* process, __u64 block) {
  thread->allocator_frame = 0;
  if (thread->allocator == PP_POSIX_MEMALIGN) {
    __u32 error = block;
    block = 0;
    if (error == 0) {
      bpf_probe_read_user(&block, sizeof(block), (void*)thread->allocator_extra);
    }
  }
  __s64 growth = block_bytes(block);
  if (thread->allocator == PP_REALLOC && (block != 0 || thread->allocator_request == 0)) {
    growth -= thread->allocator_extra;
  }
  __sync_fetch_and_add(&process->live_heap, growth);
  if (block != 0) {
    thread->alloc_bytes += thread->allocator_request;
    thread->allocs += 1;
  }
}

SEC("uprobe")
int on_allocator(struct pt_regs* regs) {
  struct pp_site* site = find_site(regs);
  if (site == NULL) {
    return 0;
  }
  struct thread_state* thread = find_thread((void*)bpf_get_current_task());
  struct process_state* process = thread != NULL ? find_process(thread) : NULL;
  if (process == NULL || is_repeat(site, thread, regs)) {
    return 0;
  }
  __u64 sp = PT_REGS_SP(regs);
  // The allocator's functions call each other; only the outermost call counts.
  bool is_outermost = sp > thread->allocator_frame;
  if (site->allocator == PP_GO_MALLOC) {
    __u64 bytes = GO_ARGUMENT_1(regs);
    thread->alloc_bytes += bytes;
    thread->allocs += bytes != 0;
  } else if (site->allocator == PP_GO_COLLECTED) {
    process->live_heap = GO_ARGUMENT_2(regs);
  } else if (site->allocator == PP_FREE) {
    if (is_outermost) {
      __sync_fetch_and_add(&process->live_heap, -block_bytes(C_ARGUMENT_1(regs)));
    }
  } else if (site->allocator != PP_ALLOCATOR_NONE) {
    if (is_outermost) {
      enter_allocator(thread, site->allocator, regs);
    }
  } else if (sp == thread->allocator_frame) {
    leave_allocator(thread, process, C_RESULT(regs));
  }
  return 0;
}
