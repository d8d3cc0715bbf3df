// Catches peaks of resident memory that are gone again before anybody asks.
#include "usage.bpf.h"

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

SEC("tp_btf/rss_stat")
int BPF_PROG(on_rss_change, struct mm_struct* mm) {
  // Teardown counts down to zero, which is not the size that the process ended with.
  if (!totals_moved(mm) || BPF_CORE_READ(mm, mm_users.counter) == 0) {
    return 0;
  }
  struct thread_state* thread = find_thread((void*)bpf_get_current_task());
  struct process_state* process = thread != NULL ? find_process(thread) : NULL;
  if (process != NULL) {
    observe_memory(process, mm);
  }
  return 0;
}
