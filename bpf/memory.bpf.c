// Tracks peaks of resident memory, which may come and go between two samples.
//
// A process gains pages at page faults, which are too frequent to watch. But it loses them only by
// a system call or a fatal signal, so reading its size just before those finds every peak. The
// exception is a page that the kernel reclaims, and that peak is known to within one sample.
#include "bpf/memory_calls.bpf.h"
#include "usage.bpf.h"

#define LEAST_RESIZE_BYTES (4ULL << 20)

// Samples carry the size too, but a process may grow and go to sleep between two of them.
static __always_inline void announce_resize(struct thread_state* thread,
                                            struct process_state* process) {
  __u64 known = process->announced_rss;
  __u64 size = process->last_rss;
  __u64 change = size > known ? size - known : known - size;
  if (change < LEAST_RESIZE_BYTES || change < known / 32) {
    return;
  }
  struct pp_resize record = {.rss_bytes = size};
  fill_header(&record.header, thread, PP_RESIZE);
  if (bpf_ringbuf_output(&events, &record, sizeof(record), event_wakeup_flag()) == 0) {
    process->announced_rss = size;
  }
}

__weak __noinline int observe_own_memory(void) {
  struct task_struct* task = (void*)bpf_get_current_task();
  struct thread_state* thread = find_thread(task);
  struct process_state* process = find_announced(thread);
  if (process != NULL) {
    observe_memory(process, KERNEL_READ(task, mm));
    announce_resize(thread, process);
  }
  return 0;
}

// This runs at every system call on the host, so for most it must do next to nothing.
SEC("tp_btf/sys_enter")
int BPF_PROG(on_memory_call, struct pt_regs* regs, long number) {
  if (may_release_memory(number, regs)) {
    observe_own_memory();
  }
  return 0;
}

SEC("tp_btf/signal_deliver")
int on_memory_signal(void* context) {
  observe_own_memory();
  return 0;
}
