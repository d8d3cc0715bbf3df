// When the target's threads are on a CPU, and how long they are blocked on I/O.
#pragma once

#include "usage.bpf.h"

#define TASK_UNINTERRUPTIBLE 0x2
#define LONGEST_BUSY_INTERVAL_NS 250000000

// Reports the interval that the thread has run for, if it is running.
static __always_inline void end_busy_interval(struct thread_state* thread, __u64 now) {
  struct pp_busy record = {PP_BUSY, bpf_get_smp_processor_id(), thread->busy_since, now};
  thread->busy_since = 0;
  if (settings.busy_ring_bytes != 0 && record.start != 0 &&
      bpf_ringbuf_output(&busy, &record, sizeof(record),
                         wakeup_flag(&busy, settings.busy_ring_bytes / 4)) != 0) {
    __sync_fetch_and_add(&counters.busy_lost, 1);
  }
}

// Splits a long interval, so that a thread that never leaves its CPU is still reported in each of
// the service's windows.
static __always_inline void cut_long_busy_interval(struct thread_state* thread) {
  __u64 now = bpf_ktime_get_ns();
  if (now - thread->busy_since > LONGEST_BUSY_INTERVAL_NS) {
    end_busy_interval(thread, now);
    thread->busy_since = now;
  }
}

// Only plain TASK_UNINTERRUPTIBLE and iowait count as blocked on I/O. A parent waiting in vfork
// sleeps in TASK_KILLABLE, and so is not counted.
static __always_inline void switch_out(struct task_struct* task, struct thread_state* thread,
                                       bool preempted, __u64 now) {
  thread->on_cpu_since = 0;
  end_busy_interval(thread, now);
  if (!preempted && task->__state != 0 &&
      (task->__state == TASK_UNINTERRUPTIBLE || BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait))) {
    thread->blocked_since = now;
  }
}

static __always_inline void switch_in(struct task_struct* task, struct thread_state* thread,
                                      __u64 now) {
  begin_slice(task, thread, now);
  if (thread->blocked_since != 0) {
    thread->blocked_ns = now - thread->blocked_since;
    thread->blocked_since = 0;
  }
}

// The blocked time includes the wait for a CPU after the I/O finished. The kernel accounts that
// wait only after the switch, so it is subtracted at the thread's next switch.
static __always_inline void settle_blocked_time(struct task_struct* task,
                                                struct thread_state* thread) {
  __u64 run_delay = task->sched_info.run_delay;
  if (thread->blocked_ns != 0) {
    __u64 queued = run_delay - thread->run_delay_at_switch_out;
    struct process_state* process = find_process(thread);
    if (process != NULL && thread->blocked_ns > queued) {
      __sync_fetch_and_add(&process->blocked_ns, thread->blocked_ns - queued);
    }
    thread->blocked_ns = 0;
  }
  thread->run_delay_at_switch_out = run_delay;
}
