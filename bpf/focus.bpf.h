// With `--scope`, only one phase is sampled. This tracks which threads may be inside it ("in
// focus"). When in doubt it says inside, and userspace, which knows the phases exactly, drops the
// extra samples.
#pragma once

#include "state.bpf.h"

static __always_inline void move_focus(const struct pp_site* site, struct thread_state* thread,
                                       struct process_state* process, __u64 sp) {
  switch (site->focus) {
    case PP_FOCUS_ENTER_FRAME:
      thread->focus_frame = sp > thread->focus_frame ? sp : thread->focus_frame;
      break;
    case PP_FOCUS_LEAVE_FRAME:
      thread->focus_frame = sp >= thread->focus_frame ? 0 : thread->focus_frame;
      break;
    case PP_FOCUS_ENTER_SCOPE:
      thread->focus_scopes += 1;
      break;
    case PP_FOCUS_ENTER_OTHER_SCOPE:
      thread->focus_scopes += thread->focus_scopes != 0;
      break;
    case PP_FOCUS_LEAVE_SCOPE:
      thread->focus_scopes -= thread->focus_scopes != 0;
      break;
    case PP_FOCUS_ENTER_GOROUTINE:
      __sync_fetch_and_add(&process->focus_goroutines, 1);
      break;
    case PP_FOCUS_LEAVE_GOROUTINE:
      if (process->focus_goroutines > 0) {
        __sync_fetch_and_add(&process->focus_goroutines, -1);
      }
      break;
    case PP_FOCUS_ENTER_SEQUENCE:
    case PP_FOCUS_LEAVE_SEQUENCE:
      process->focus_sequence = site->focus == PP_FOCUS_ENTER_SEQUENCE;
      break;
    default:
      break;
  }
}

static __always_inline bool is_in_focus(const struct thread_state* thread,
                                        const struct process_state* process) {
  return (thread->focus_frame | thread->focus_scopes) != 0 ||
         (process != NULL && (process->focus_goroutines > 0 || process->focus_sequence != 0));
}

// A throw or a longjmp leaves a frame without passing its exits.
static __always_inline void drop_focus_if_gone(struct thread_state* thread, __u64 sp) {
  if (sp > thread->focus_frame && sp <= thread->stack_top) {
    thread->focus_frame = 0;
  }
}

static __always_inline void clear_focus(struct thread_state* thread,
                                        struct process_state* process) {
  thread->focus_frame = 0;
  thread->focus_scopes = 0;
  process->focus_goroutines = 0;
  process->focus_sequence = 0;
}
