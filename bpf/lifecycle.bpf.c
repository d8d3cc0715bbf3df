// Follows threads from their birth, or from the start of profiling, to their last instruction.
#include "blockers.bpf.h"
#include "command.bpf.h"
#include "environment.bpf.h"
#include "focus.bpf.h"
#include "ownership.bpf.h"
#include "tracking.bpf.h"

#define TASK_DEAD 0x80

static __always_inline __u64 user_stack_pointer(struct task_struct* task) {
  struct pt_regs* regs = (void*)bpf_task_pt_regs(task);
  return PT_REGS_SP_CORE(regs);
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct* parent, struct task_struct* child) {
  struct thread_state* origin = thread_in_target(parent);
  if (settings.target == PP_TARGET_TREE ? origin == NULL : !is_member(child)) {
    return 0;
  }
  __u64 inherited_top = origin != NULL ? origin->stack_top : 0;
  track_thread(address_of(child), PP_FORK);
  struct thread_state* thread = find_thread(child);
  if (thread != NULL) {
    __u64 start = user_stack_pointer(child);
    thread->stack_top = start == user_stack_pointer(parent) ? inherited_top : start;
  }
  return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct* task, int old_pid, struct linux_binprm* program) {
  struct thread_state* thread = thread_in_target(task);
  struct process_state* process = thread != NULL ? find_process(thread) : NULL;
  if (process == NULL) {
    return 0;
  }
  if (is_hidden_exec(program)) {
    __sync_fetch_and_add(&counters.programs_hidden, 1);
    untrack_thread(address_of(task), PP_RELEASE);
    return 0;
  }
  struct mm_struct* mm = KERNEL_READ(task, mm);
  settle_usage(task, thread, process);
  end_spans(task, thread, process, PP_EXEC);
  thread->tid = thread->pid;
  thread->stack_top = KERNEL_READ(mm, start_stack);
  thread->allocator_frame = 0;
  thread->unsampled_wait_ns = 0;
  __builtin_memset(thread->sighted, 0, sizeof(thread->sighted));
  __builtin_memset(&thread->compiler, 0, sizeof(thread->compiler));
  clear_focus(thread, process);
  emit_environment(thread, mm);
  emit_command();
  emit_start(task, thread, process, PP_EXEC);
  process->mm = (__u64)mm;
  process->recent_peak = 0;
  process->announced_rss = 0;
  process->live_heap = 0;
  observe_memory(process, mm);
  return 0;
}

// The thread is about to leave its process's thread list, so process_usage() will no longer find
// it. Its usage must be added to the process now.
SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct* task) {
  // Probes end with the gate. This is reported here because phaseprof may be stopped just then.
  if (address_of(task) == control.gate_task) {
    control.gate_task = 0;
    emit_probing(0, 0, PP_ALL_DETACHED, 0);
  }
  struct thread_state* thread = find_thread(task);
  struct process_state* process = thread != NULL ? find_process(thread) : NULL;
  if (process != NULL) {
    settle_usage(task, thread, process);
  }
  return 0;
}

// How long a running thread has been on its CPU by the scheduler's clock, which lags by up to a
// tick.
static __always_inline __u64 time_since_arrival(struct task_struct* task, __u64 now) {
  if (!bpf_core_field_exists(task->se.cfs_rq)) {
    return 0;
  }
  __u64 ran = KERNEL_READ(task, se.cfs_rq, rq, clock) - KERNEL_READ(task, sched_info.last_arrival);
  return ran < now ? ran : 0;
}

// Without this, the thread's CPU time would move only with the tick until its next switch.
__weak __noinline int make_up_for_switch(void) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct thread_state* thread = find_thread(task);
  __u64 now = bpf_ktime_get_ns();
  if (thread != NULL) {
    switch_in(task, thread, now - time_since_arrival(task, now));
    thread->on_cpu_since = now;
  }
  return 0;
}

// A thread ends at its last switch, not at exit: tearing a process down is real work.
SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempted, struct task_struct* previous, struct task_struct* next) {
  struct thread_state* leaving = find_thread(previous);
  __u64 now = 0;
  if (leaving != NULL) {
    if (leaving->on_cpu_since == 0) {
      make_up_for_switch();
    }
    now = bpf_ktime_get_ns();
    // It still counts as blocked only if its arrival was not reported.
    if (leaving->is_blocked) {
      __u64 queued = previous->sched_info.run_delay - leaving->run_delay_at_switch_out;
      end_wait(address_of(previous), now, queued + time_since_arrival(previous, now));
    }
    settle_blocked_time(previous, leaving);
    switch_out(previous, leaving, preempted, now);
    if (!preempted && (previous->__state & TASK_DEAD) != 0) {
      untrack_thread(address_of(previous), PP_EXIT);
    } else if (!preempted && previous->__state != 0) {
      observe_own_memory();
      if (watches_waits(previous)) {
        leaving->is_blocked_in_call = is_in_call(previous);
        begin_wait(leaving, find_blocker(), now);
      }
    }
  }
  struct thread_state* coming = find_thread(next);
  if (coming != NULL) {
    now = now != 0 ? now : bpf_ktime_get_ns();
    switch_in(next, coming, now);
    if (coming->is_blocked) {
      end_wait(address_of(next), now, time_queued(next, coming));
    }
  }
  return 0;
}

// Start tracking a process when it joins the cgroup, and not at its first sample, so that its next
// exec is seen.
SEC("tp_btf/cgroup_attach_task")
int BPF_PROG(on_cgroup_move, struct cgroup* group, const char* path, struct task_struct* task) {
  if (is_member(task)) {
    track_thread(address_of(task), PP_ADOPT);
  }
  return 0;
}

// It is global so that the verifier walks its loop once, not once for each ancestor.
__noinline int is_root(__u32 pid) {
  int is_found = pid == settings.root_pid;
  for (int each = 0; each < PP_MAX_INCLUDED; each++) {
    is_found |= pid != 0 && pid == settings.included_pids[each];
  }
  return is_found;
}

static __always_inline bool descends_from_root(struct task_struct* task) {
  struct task_struct* ancestor = KERNEL_READ(task, group_leader);
  for (int depth = 0; depth < MAX_ANCESTORS; depth++) {
    __u32 pid = visible_id((__u64)ancestor);
    bool is_found = is_root(pid);
    if (is_found || pid <= 1) {
      return is_found;
    }
    ancestor = KERNEL_READ(ancestor, real_parent, group_leader);
  }
  return false;
}

// The children that the process already has are left out, as they may have gained privileges. It is
// checked twice, because an exec that ended in between would not have been seen.
static __always_inline void adopt_for_owner(struct task_struct* task) {
  __u64 address = address_of(task);
  if (visible_id(address) == settings.root_pid && is_owners(address)) {
    track_thread(address, PP_ADOPT);
    if (!is_owners(address)) {
      untrack_thread(address, PP_RELEASE);
    }
  }
}

SEC("iter/task")
int adopt_running(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  if (task == NULL) {
    return 0;
  }
  if (settings.has_owner) {
    adopt_for_owner(task);
  } else if (settings.target == PP_TARGET_TREE ? descends_from_root(task) : is_member(task)) {
    track_thread(address_of(task), PP_ADOPT);
  }
  return 0;
}

// Userspace runs this now and then, so that a long process's usage is known before it ends.
SEC("iter/task")
int report_running(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  struct thread_state* thread = task != NULL ? find_thread(task) : NULL;
  if (thread == NULL || thread->tid != thread->pid) {
    return 0;
  }
  struct process_state* process = find_process(thread);
  if (process == NULL) {
    return 0;
  }
  struct pp_end record = {};
  process_usage(&record.usage, task, process);
  if (record.usage.cpu_ns != process->reported_cpu_ns) {
    fill_header(&record.header, thread, PP_PROGRESS);
    report_memory(&record.memory, process);
    if (bpf_ringbuf_output(&events, &record, sizeof(record), BPF_RB_NO_WAKEUP) == 0) {
      process->reported_cpu_ns = record.usage.cpu_ns;
    }
  }
  return 0;
}

// Runs last, with every other program detached, to report what is still running.
SEC("iter/task")
int release_running(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  if (task != NULL) {
    untrack_thread(address_of(task), KERNEL_READ(task, exit_state) != 0 ? PP_EXIT : PP_RELEASE);
  }
  return 0;
}
