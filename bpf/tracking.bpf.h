// Which threads are in the target, and the records that say when one enters or leaves.
#pragma once

#include "files.bpf.h"
#include "scheduling.bpf.h"
#include "usage.bpf.h"
#include "waits.bpf.h"

#define MAX_PID_LEVELS 8
#define MAX_ANCESTORS 64
#define SIGNAL_GROUP_EXIT 4
#define PF_EXITING 0x4

// Returns a task's address as a plain number. Global BPF functions take only numbers, and a cast
// does not stop the verifier from treating the value as a pointer.
static __always_inline __u64 address_of(struct task_struct* task) {
  __u64 address;
  bpf_probe_read_kernel(&address, sizeof(address), &task);
  return address;
}

static __always_inline struct upid read_upid(struct pid* pid, __u32 level) {
  struct upid* entry = (void*)pid + bpf_core_field_offset(struct pid, numbers) +
                       (__u64)level * bpf_core_type_size(struct upid);
  return (struct upid){.nr = KERNEL_READ(entry, nr), .ns = KERNEL_READ(entry, ns)};
}

// The number of a `struct pid` in our pid namespace, or 0 if it cannot be seen from there. It is
// global so that the verifier walks its loop once, not once for each caller.
__weak __noinline __u32 visible_number(__u64 pid_address) {
  struct pid* pid = (void*)pid_address;
  __u32 deepest = KERNEL_READ(pid, level);
  for (__u32 level = 0; level < MAX_PID_LEVELS && level <= deepest; level++) {
    struct upid entry = read_upid(pid, level);
    struct pid_namespace* space = entry.ns;
    if (KERNEL_READ(space, ns.inum) == settings.pid_namespace) {
      return entry.nr;
    }
  }
  return 0;
}

static __always_inline __u32 visible_id(__u64 task_address) {
  struct task_struct* task = (void*)task_address;
  return visible_number((__u64)KERNEL_READ(task, thread_pid));
}

__weak __noinline int is_in_cgroup(__u64 task_address) {
  struct task_struct* task = (void*)task_address;
  struct cgroup* group = KERNEL_READ(task, cgroups, dfl_cgrp);
  for (int depth = 0; depth < MAX_ANCESTORS / 2 && group != NULL; depth++) {
    if (KERNEL_READ(group, kn, id) == control.cgroup_id) {
      return 1;
    }
    group = KERNEL_READ(group, self.parent, cgroup);
  }
  return 0;
}

// Whether a thread belongs to the target whoever its parent is.
static __always_inline bool is_member(struct task_struct* task) {
  return settings.target == PP_TARGET_HOST ||
         (settings.target == PP_TARGET_CGROUP && is_in_cgroup(address_of(task)));
}

static __always_inline __u64 process_key(struct task_struct* task) {
  return (KERNEL_READ(task, group_leader, start_time) << 22) | KERNEL_READ(task, tgid);
}

// With CLONE_PARENT, the process that forks is not the child's parent. It is reported as the parent
// anyway, because the child's mappings are copied from it.
static __always_inline struct task_struct* parent_of(struct task_struct* task, __u32 kind) {
  return kind == PP_FORK ? (void*)bpf_get_current_task() : KERNEL_READ(task, real_parent);
}

static __always_inline void emit_start(struct task_struct* task, struct thread_state* thread,
                                       struct process_state* process, __u32 kind) {
  struct mm_struct* mm = KERNEL_READ(task, mm);
  struct pp_sighting sighting = {.kind = PP_SIGHTING, .tid = thread->tid};
  identify_file(&sighting.file, task, KERNEL_READ(mm, exe_file));
  if (kind == PP_EXEC) {
    announce_file(&sighting);
  }
  struct pp_start* record = bpf_ringbuf_reserve(&events, sizeof(*record), 0);
  if (record == NULL) {
    __sync_fetch_and_add(&counters.events_lost, 1);
    return;
  }
  fill_header(&record->header, thread, kind);
  record->executable = sighting.file;
  record->usage = process->settled;
  report_memory(&record->memory, process);
  struct task_struct* parent = parent_of(task, kind);
  record->parent = process_key(parent);
  record->parent_rss_pages = resident_bytes(KERNEL_READ(parent, mm)) / settings.page_bytes;
  record->cgroup_id = KERNEL_READ(task, cgroups, dfl_cgrp, kn, id);
  struct pid* pid = KERNEL_READ(task, group_leader, thread_pid);
  record->own_pid = read_upid(pid, KERNEL_READ(pid, level)).nr;
  record->uid = KERNEL_READ(task, cred, fsuid.val);
  record->gid = KERNEL_READ(task, cred, fsgid.val);
  BPF_CORE_READ_STR_INTO(&record->comm, task, comm);
  record->argv0[0] = 0;
  if (kind == PP_EXEC) {
    bpf_probe_read_user_str(record->argv0, PP_NAME_BYTES, (void*)KERNEL_READ(mm, arg_start));
  }
  submit_event(record);
}

static const struct thread_state no_thread = {};
static const struct process_state no_process = {};

// Starts following a thread, and its process if that is new. `kind` is PP_FORK or PP_ADOPT.
__weak __noinline int track_thread(__u64 task_address, __u32 kind) {
  struct task_struct* task = (void*)task_address;
  __u32 tid = visible_id(task_address);
  if (!control.is_following || tid == 0 || (KERNEL_READ(task, flags) & PF_EXITING) != 0 ||
      find_thread(task) != NULL) {
    return 0;
  }
  __u64 key = process_key(task);
  bool is_new = bpf_map_update_elem(&processes, &key, &no_process, BPF_NOEXIST) == 0;
  struct process_state* process = bpf_map_lookup_elem(&processes, &key);
  if (process == NULL) {
    __sync_fetch_and_add(&counters.threads_untracked, 1);
    return 0;
  }
  if (bpf_map_update_elem(&threads, &task_address, &no_thread, BPF_NOEXIST) != 0) {
    if (find_thread(task) == NULL) {
      __sync_fetch_and_add(&counters.threads_untracked, 1);
    }
    if (is_new) {
      bpf_map_delete_elem(&processes, &key);
    }
    return 0;
  }
  struct thread_state* thread = find_thread(task);
  if (thread == NULL) {
    return 0;
  }
  __sync_fetch_and_add(&process->threads, 1);
  thread->process = key;
  thread->tid = tid;
  thread->pid = visible_id((__u64)KERNEL_READ(task, group_leader));
  begin_watching_waits(task, thread, process, kind);
  struct mm_struct* mm = KERNEL_READ(task, mm);
  if (kind == PP_ADOPT) {
    read_kernel_usage(&thread->base, task);
    begin_slice(task, thread, KERNEL_READ(task, on_cpu) ? bpf_ktime_get_ns() : 0);
    thread->stack_top = thread->pid == tid ? KERNEL_READ(mm, start_stack) : 0;
  }
  if (is_new) {
    __sync_fetch_and_add(&counters.live_processes, 1);
    struct task_struct* parent = parent_of(task, kind);
    process->mm = mm == KERNEL_READ(parent, mm) ? 0 : (__u64)mm;
    observe_memory(process, mm);
    struct thread_state* forker = find_thread(parent);
    struct process_state* origin = forker != NULL ? find_process(forker) : NULL;
    if (kind == PP_FORK && origin != NULL) {
      process->live_heap = origin->live_heap;
    }
    emit_start(task, thread, process, kind);
    process->is_announced = 1;
  }
  return 0;
}

static __always_inline void emit_end(struct task_struct* task, struct thread_state* thread,
                                     struct process_state* process, __u32 kind, __u32 cause) {
  struct pp_end* record = bpf_ringbuf_reserve(&events, sizeof(*record), 0);
  if (record == NULL) {
    __sync_fetch_and_add(&counters.events_lost, 1);
    return;
  }
  fill_header(&record->header, thread, kind);
  record->cause = cause;
  record->blocked_ns = process->blocked_ns;
  record->has_lost_files = process->has_lost_files;
  __builtin_memcpy(record->brief_wait_ns, process->brief_wait_ns, sizeof(record->brief_wait_ns));
  if (kind == PP_THREAD_END) {
    record->usage = thread->settled;
  } else {
    record->usage = process->settled;
  }
  report_memory(&record->memory, process);
  struct signal_struct* signal = KERNEL_READ(task, signal);
  record->oom_killed = KERNEL_READ(signal, oom_mm) != NULL;
  record->wait_status = (KERNEL_READ(signal, flags) & SIGNAL_GROUP_EXIT) != 0
                            ? KERNEL_READ(signal, group_exit_code)
                            : KERNEL_READ(task, exit_code);
  submit_event(record);
}

static __always_inline void end_spans(struct task_struct* task, struct thread_state* thread,
                                      struct process_state* process, __u32 cause) {
  if (thread->may_have_spans) {
    __u64 key = (__u64)task;
    emit_end(task, thread, process, PP_THREAD_END, cause);
    bpf_map_delete_elem(&watched, &key);
    thread->may_have_spans = 0;
  }
}

// Stops following a thread. `kind`, PP_EXIT or PP_RELEASE, is reported if it was the last one.
__weak __noinline int untrack_thread(__u64 task_address, __u32 kind) {
  struct task_struct* task = (void*)task_address;
  struct thread_state* thread = find_thread(task);
  if (thread == NULL) {
    return 0;
  }
  if (is_on_cpu(task, thread)) {
    end_busy_interval(thread, bpf_ktime_get_ns());
  }
  // The process is settled and read before the entries go, since their memory is reused at once.
  struct process_state* process = find_process(thread);
  if (process != NULL) {
    end_watching_waits(task_address, thread, process);
    settle_usage(task, thread, process);
    observe_memory(process, KERNEL_READ(task, mm));
    end_spans(task, thread, process, kind);
    if (__sync_fetch_and_add(&process->threads, -1) == 1) {
      emit_end(task, thread, process, kind, kind);
      __u64 key = thread->process;
      bpf_map_delete_elem(&processes, &key);
      __sync_fetch_and_add(&counters.live_processes, -1);
    }
  }
  bpf_map_delete_elem(&threads, &task_address);
  return 0;
}

// The thread's state if it is in the target, which it may have just entered or left.
static __always_inline struct thread_state* thread_in_target(struct task_struct* task) {
  if (settings.target != PP_TARGET_TREE) {
    if (is_member(task)) {
      if (find_thread(task) == NULL) {
        track_thread(address_of(task), PP_ADOPT);
      }
    } else {
      untrack_thread(address_of(task), PP_RELEASE);
    }
  }
  return find_thread(task);
}
