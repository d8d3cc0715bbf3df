// Time, faults, I/O and memory of threads and processes, read from the kernel's own accounts.
#pragma once

#include "state.bpf.h"

// Linux 6.2 (f1a7941243c1) turned rss_stat from atomics into per-CPU counters.
struct mm_struct___percpu {
  struct percpu_counter rss_stat[4];
} __attribute__((preserve_access_index));

static __always_inline __u64 resident_bytes(struct mm_struct* mm) {
  __s64 pages;
  if (bpf_core_type_exists(struct mm_rss_stat)) {
    pages = KERNEL_READ(mm, rss_stat.count[MM_FILEPAGES].counter) +
            KERNEL_READ(mm, rss_stat.count[MM_ANONPAGES].counter) +
            KERNEL_READ(mm, rss_stat.count[MM_SHMEMPAGES].counter);
  } else {
    struct mm_struct___percpu* newer = (void*)mm;
    pages = KERNEL_READ(newer, rss_stat[MM_FILEPAGES].count) +
            KERNEL_READ(newer, rss_stat[MM_ANONPAGES].count) +
            KERNEL_READ(newer, rss_stat[MM_SHMEMPAGES].count);
  }
  return pages > 0 ? pages * settings.page_bytes : 0;
}

static __always_inline void observe_memory(struct process_state* process, struct mm_struct* mm) {
  if (process->mm == 0 || process->mm != (__u64)mm) {
    return;
  }
  __u64 bytes = resident_bytes(mm);
  process->last_rss = bytes;
  if (bytes > process->recent_peak) {
    process->recent_peak = bytes;
  }
}

// Observes the current process's memory, and announces a large change. It is in memory.bpf.c.
int observe_own_memory(void);

// Reports the peak since the last report, and starts the next interval.
static __always_inline void report_memory(struct pp_memory* out, struct process_state* process) {
  out->rss_bytes = process->last_rss;
  out->recent_peak_bytes = __sync_lock_test_and_set(&process->recent_peak, out->rss_bytes);
  out->live_heap_bytes = process->live_heap;
}

static __always_inline void read_kernel_usage(struct pp_usage* out, struct task_struct* task) {
  out->cpu_ns = KERNEL_READ(task, se.sum_exec_runtime);
  out->runqueue_ns = KERNEL_READ(task, sched_info.run_delay);
  out->page_faults = KERNEL_READ(task, min_flt) + KERNEL_READ(task, maj_flt);
  out->read_bytes = KERNEL_READ(task, ioac.rchar);
  out->written_bytes = KERNEL_READ(task, ioac.wchar);
}

#define EACH_USAGE_FIELD(apply) \
  apply(cpu_ns);                \
  apply(runqueue_ns);           \
  apply(page_faults);           \
  apply(read_bytes);            \
  apply(written_bytes);         \
  apply(alloc_bytes);           \
  apply(allocs)

// A thread that is adopted just as it leaves its CPU appears to be running, and no switch corrects
// that while it sleeps. So the kernel's own on_cpu flag is checked too.
static __always_inline bool is_on_cpu(struct task_struct* task, const struct thread_state* thread) {
  return thread->on_cpu_since != 0 && KERNEL_READ(task, on_cpu) != 0;
}

// Only kernels with CONFIG_PARAVIRT_TIME_ACCOUNTING and CONFIG_IRQ_TIME_ACCOUNTING have these.
struct rq___withholding {
  __u64 prev_steal_time_rq;
  __u64 prev_irq_time;
} __attribute__((preserve_access_index));

// The time on that run queue's CPU that the scheduler has charged to no thread, because a
// hypervisor or an interrupt took it. It is brought up to date at each tick.
static __always_inline __u64 withheld_ns(__u64 run_queue) {
  struct rq___withholding* queue = (void*)run_queue;
  __u64 total = 0;
  if (queue != NULL && bpf_core_field_exists(queue->prev_steal_time_rq)) {
    total += KERNEL_READ(queue, prev_steal_time_rq);
  }
  if (queue != NULL && bpf_core_field_exists(queue->prev_irq_time)) {
    total += KERNEL_READ(queue, prev_irq_time);
  }
  return total;
}

// Notes the start of a slice, which is a thread's stay on a CPU.
static __always_inline void begin_slice(struct task_struct* task, struct thread_state* thread,
                                        __u64 now) {
  thread->cpu_at_switch_in = KERNEL_READ(task, se.sum_exec_runtime);
  // Without CONFIG_FAIR_GROUP_SCHED, nothing leads from a task to its run queue.
  thread->run_queue =
      bpf_core_field_exists(task->se.cfs_rq) ? (__u64)KERNEL_READ(task, se.cfs_rq, rq) : 0;
  thread->withheld_at_switch_in = withheld_ns(thread->run_queue);
  thread->on_cpu_since = now;
  thread->busy_since = now;
}

// Some kernels do not report every context switch. Call this when the current thread turns out to
// have no slice. It is in lifecycle.bpf.c.
int make_up_for_switch(void);

// The scheduler's runtime is exact at a switch but then moves only with the tick, so the slice in
// progress is measured with the clock. What the scheduler withholds is taken off. Otherwise the
// reading would fall at the next switch, and a later phase would lose that time.
static __always_inline void thread_usage(struct pp_usage* out, struct task_struct* task,
                                         const struct thread_state* thread) {
  read_kernel_usage(out, task);
  out->alloc_bytes = thread->alloc_bytes;
  out->allocs = thread->allocs;
  __u64 since = thread->on_cpu_since;
  if (since != 0 && is_on_cpu(task, thread)) {
    __u64 withheld = withheld_ns(thread->run_queue) - thread->withheld_at_switch_in;
    __u64 slice = bpf_ktime_get_ns() - since;
    // The two do not fit together if the thread has moved to another CPU while this ran.
    if (withheld <= slice) {
      out->cpu_ns = thread->cpu_at_switch_in + slice - withheld;
    }
  }
#define SUBTRACT_BASE(field) out->field -= thread->base.field
  EACH_USAGE_FIELD(SUBTRACT_BASE);
}

// Moves a thread's usage into its process, which keeps it after the thread is gone.
static __always_inline void settle_usage(struct task_struct* task, struct thread_state* thread,
                                         struct process_state* process) {
  struct pp_usage now;
  thread_usage(&now, task, thread);
#define SETTLE(field) \
  __sync_fetch_and_add(&process->settled.field, now.field - thread->settled.field)
  EACH_USAGE_FIELD(SETTLE);
  thread->settled = now;
}

static __always_inline void add_unsettled_usage(struct pp_usage* total, struct task_struct* task,
                                                const struct thread_state* thread) {
  struct pp_usage now;
  thread_usage(&now, task, thread);
#define ADD_UNSETTLED(field) total->field += now.field - thread->settled.field
  EACH_USAGE_FIELD(ADD_UNSETTLED);
}

struct thread_walk {
  struct pp_usage total;
  struct list_head* head;
  struct list_head* node;
};

static long add_next_thread(__u32 index, struct thread_walk* walk) {
  struct list_head* node = walk->node;
  node = KERNEL_READ(node, next);
  walk->node = node;
  if (node == NULL || node == walk->head) {
    return 1;
  }
  struct task_struct* task = (void*)node - bpf_core_field_offset(struct task_struct, thread_node);
  struct thread_state* thread = find_thread(task);
  if (thread != NULL) {
    add_unsettled_usage(&walk->total, task, thread);
  }
  return 0;
}

// Sums the threads' usage on demand. Marks are rare, so this is cheaper than updating a per-process
// total at every context switch.
static __always_inline void process_usage(struct pp_usage* out, struct task_struct* task,
                                          const struct process_state* process) {
  struct signal_struct* signal = KERNEL_READ(task, signal);
  struct thread_walk walk = {.total = process->settled};
  walk.head = (void*)signal + bpf_core_field_offset(struct signal_struct, thread_head);
  walk.node = walk.head;
  bpf_loop(PP_MAX_THREADS, add_next_thread, &walk, 0);
  *out = walk.total;
}
