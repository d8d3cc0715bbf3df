// Finds the intervals in which no thread of a process could run. userspace/waits combines those of
// a step's processes.
//
// A process counts its awake threads, which are running or waiting for a CPU, and its blocked
// threads by what they are blocked on. It waits from when the count of awake threads falls to zero
// until one of them is woken. So the idle threads of a busy JVM are not waits.
//
// Tracing programs cannot take locks. A thread that blocks therefore writes the time before it
// lowers the count, and the thread that raises the count from zero reads that time afterwards.
#pragma once

#include "state.bpf.h"

#define PF_KTHREAD 0x200000

static __always_inline bool watches_waits(struct task_struct* task) {
  return settings.wait_ring_bytes != 0 && (task->flags & PF_KTHREAD) == 0;
}

static __always_inline __u32 checked_blocker(__u32 blocker) {
  barrier_var(blocker);
  return blocker % PP_BLOCKERS;
}

static __always_inline void begin_wait(struct thread_state* thread, __u32 blocker, __u64 now) {
  struct process_state* process = find_process(thread);
  // A thread that woke up just as it was adopted is already counted as blocked.
  if (process == NULL || thread->is_blocked) {
    return;
  }
  blocker = checked_blocker(blocker);
  thread->is_blocked = 1;
  thread->blocker = blocker;
  thread->waited_at_block = process->waited_ns[blocker];
  process->last_block_time = now;
  __sync_fetch_and_add(&process->blocked_threads[blocker], 1);
  __sync_fetch_and_add(&process->awake_threads, -1);
}

// How long a thread that is about to run has been waiting for a CPU since it was woken. The kernel
// adds the last part of that to `run_delay` only after the switch.
static __always_inline __u64 time_queued(struct task_struct* task,
                                         const struct thread_state* thread) {
  __u64 on_other_cpus = task->sched_info.run_delay - thread->run_delay_at_switch_out;
  __u64 since = task->sched_info.last_queued;
  if (!bpf_core_field_exists(task->se.cfs_rq) || since == 0) {
    return on_other_cpus;
  }
  __u64 clock = task->se.cfs_rq->rq->clock;
  return on_other_cpus + (clock > since ? clock - since : 0);
}

static __always_inline void report_wait(struct process_state* process, struct pp_wait* wait) {
  for (__u32 each = 0; each < PP_BLOCKERS; each++) {
    wait->blocker = process->blocked_threads[each] > 0 ? each : wait->blocker;
  }
  __u32 blocker = checked_blocker(wait->blocker);
  __u64 length = wait->end - wait->start;
  process->waited_ns[blocker] += length;
  if (length >= PP_BRIEF_WAIT_NS) {
    if (bpf_ringbuf_output(&waits, wait, sizeof(*wait),
                           wakeup_flag(&waits, settings.wait_ring_bytes / 4)) == 0) {
      return;
    }
    __sync_fetch_and_add(&counters.waits_lost, 1);
  }
  process->brief_wait_ns[blocker] += length;
}

// Gives the thread the time that its process has waited for the thread's own blocker while the
// thread was blocked, for on_wait_end() to sample. No time is given to two threads.
static __always_inline void claim_wait(struct thread_state* thread, struct process_state* process) {
  __u32 blocker = checked_blocker(thread->blocker);
  __u64 sampled = process->sampled_wait_ns[blocker];
  __u64 waited = process->waited_ns[blocker];
  __u64 length = waited - (sampled > thread->waited_at_block ? sampled : thread->waited_at_block);
  if (length >= PP_LONG_WAIT_NS && blocker != PP_ON_CHILDREN && thread->is_blocked_in_call) {
    process->sampled_wait_ns[blocker] = waited;
    thread->unsampled_wait_ns += length;
    thread->unsampled_blocker = blocker;
  }
}

// A blocked thread was woken `queued` nanoseconds before `now`.
__weak __noinline int end_wait(__u64 task_address, __u64 now, __u64 queued) {
  struct thread_state* thread = find_thread((void*)task_address);
  struct process_state* process = thread != NULL ? find_process(thread) : NULL;
  if (process == NULL) {
    return 0;
  }
  thread->is_blocked = 0;
  if (__sync_fetch_and_add(&process->awake_threads, 1) == 0) {
    struct pp_wait wait = {.kind = PP_WAIT,
                           .time = now,
                           .process = thread->process,
                           .start = process->last_block_time,
                           .end = now - queued};
    if (wait.start < wait.end && wait.end <= now) {
      report_wait(process, &wait);
    }
  }
  __sync_fetch_and_add(&process->blocked_threads[checked_blocker(thread->blocker)], -1);
  claim_wait(thread, process);
  return 0;
}

// What a thread was blocked on before it was adopted is not known.
static __always_inline void begin_watching_waits(struct task_struct* task,
                                                 struct thread_state* thread,
                                                 struct process_state* process, __u32 kind) {
  __sync_fetch_and_add(&process->awake_threads, 1);
  if (kind == PP_ADOPT && settings.wait_ring_bytes != 0 && KERNEL_READ(task, __state) != 0 &&
      !KERNEL_READ(task, on_cpu) && (KERNEL_READ(task, flags) & PF_KTHREAD) == 0) {
    thread->run_delay_at_switch_out = KERNEL_READ(task, sched_info.run_delay);
    begin_wait(thread, PP_ON_OTHER, bpf_ktime_get_ns());
  }
}

static __always_inline void end_watching_waits(__u64 task_address, struct thread_state* thread,
                                               struct process_state* process) {
  __u64 now = bpf_ktime_get_ns();
  if (thread->is_blocked) {
    end_wait(task_address, now, 0);
  }
  process->last_block_time = now;
  __sync_fetch_and_add(&process->awake_threads, -1);
}
