// Tracks peaks of resident memory, which may come and go between two samples.
#include "usage.bpf.h"

#define LEAST_RESIZE_BYTES (4ULL << 20)

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, __u64);
} last_counts SEC(".maps");

// From Linux 6.2 the tracepoint fires at every page fault on the host, while the totals move only
// once in 32 pages or more. Plain loads keep the other hits cheap.
static __always_inline bool totals_moved(struct mm_struct* mm) {
  if (bpf_core_type_exists(struct mm_rss_stat)) {
    return true;
  }
  __u32 zero = 0;
  __u64* last = bpf_map_lookup_elem(&last_counts, &zero);
  struct mm_struct___percpu* newer = (void*)mm;
  __u64 counts = newer->rss_stat[MM_FILEPAGES].count + newer->rss_stat[MM_ANONPAGES].count +
                 newer->rss_stat[MM_SHMEMPAGES].count;
  if (last == NULL || *last == counts) {
    return false;
  }
  *last = counts;
  return true;
}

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

SEC("tp_btf/rss_stat")
int BPF_PROG(on_rss_change, struct mm_struct* mm) {
  // Teardown counts down to zero, which is not the size that the process ended with.
  if (!totals_moved(mm) || KERNEL_READ(mm, mm_users.counter) == 0) {
    return 0;
  }
  struct thread_state* thread = find_thread((void*)bpf_get_current_task());
  struct process_state* process = find_announced(thread);
  if (process != NULL) {
    observe_memory(process, mm);
    announce_resize(thread, process);
  }
  return 0;
}
