// Finds the other stacks that a sampled thread's callers may be on, and adds a window on each.
//
// Nearly every thread has one stack, and needs none of this. Two kinds of program have more:
//
// - Some move a deep recursion onto a new segment, as rustc and gcc's -fsplit-stack do. The
//   function that switches leaves a frame record (the saved frame pointer and the return address)
//   on the old stack, and its frame pointer points there. That pointer is still in the register, or
//   a callee has saved it, most often near one end of the new segment.
// - Go runs C code on the thread's own stack, and Go code on a goroutine's stack. With cgo, calls
//   go back and forth between the two, and Go's runtime notes where it left each.
//
// These are guesses about what to copy, and no more. The unwinder finds the real frames, so a wrong
// guess wastes a copy and cannot give a wrong stack.
#pragma once

#include "bpf/machine.bpf.h"
#include "state.bpf.h"

#define GOROUTINE_WINDOW_BYTES 1024ULL
#define FOREIGN_WINDOW_BYTES (128ULL << 10)
#define HOME_WINDOW_BYTES (64ULL << 10)
#define MAX_SEGMENT_BYTES (512ULL << 10)
#define STACK_TOP_SLACK 64
#define SEARCHED_WORDS 64

#define MAX_GOROUTINE_STACK_BYTES (1ULL << 30)
#define MAX_GOROUTINE_WINDOW_BYTES (256ULL << 10)
#define GO_SCHEDULER_WINDOW_BYTES (8ULL << 10)
// Go gives each of its threads a signal stack of this size, which is a cheap way to know them.
#define GO_SIGNAL_STACK_BYTES (32ULL << 10)
#define GO_SEARCHED_WORDS 128
#define GO_SEARCHED_THREAD_WORDS 48
#define GO_SEARCHED_WORDS_FROM_MAPPING_END 1024
// Offsets in Go's struct g. Its struct m, which is a thread, starts with the scheduler's g.
#define GO_THREAD_OFFSET 48
#define GO_SAVED_SP_OFFSET 56

static __always_inline __u64 at_most(__u64 value, __u64 limit) {
  return value < limit ? value : limit;
}

// Returns the top of the goroutine's stack, or 0 unless this is a goroutine whose stack holds `sp`.
// A goroutine starts with its stack's bounds and a guard, which lies just above the lower bound or
// holds a huge value that asks for preemption.
static __always_inline __u64 goroutine_stack_top(__u64 goroutine, __u64 sp) {
  struct {
    __u64 low, high, guard;
  } stack;
  if (!is_user_address(goroutine) || (goroutine & 7) != 0 ||
      bpf_probe_read_user(&stack, sizeof(stack), (void*)goroutine) != 0) {
    return 0;
  }
  bool has_guard = stack.guard - stack.low - 1 < 4 * PAGE_BYTES || stack.guard > -PAGE_BYTES;
  bool holds_sp = stack.low <= sp && sp < stack.high;
  return has_guard && holds_sp && stack.high - stack.low <= MAX_GOROUTINE_STACK_BYTES ? stack.high
                                                                                      : 0;
}

// A search through the words of a stack. `start` and `end` bound the stack that is searched.
struct word_search {
  __u64 first;
  __u64 start;
  __u64 end;
  __u64 found;
};

static long stop_at_absent_page(__u32 index, struct word_search* search) {
  __u8 byte;
  __u64 page = search->first + (__u64)index * PAGE_BYTES;
  if (bpf_probe_read_user(&byte, 1, (void*)page) == 0) {
    return 0;
  }
  search->found = page;
  return 1;
}

// A segment ends at a guard page, or at the untouched part of its neighbour. Neither is in memory.
// Returns 0 if no end is in reach.
__noinline __u64 end_of_segment(__u64 start) {
  struct word_search search = {.first = (start | (PAGE_BYTES - 1)) + 1};
  bpf_loop(MAX_SEGMENT_BYTES / PAGE_BYTES - 1, stop_at_absent_page, &search, 0);
  return search.found;
}

static __always_inline bool is_record_elsewhere(__u64 record, const struct word_search* search) {
  if (!is_user_address(record) || (record & 7) != 0 ||
      (record + RED_ZONE_BYTES >= search->start && record < search->end)) {
    return false;
  }
  __u64 return_address = without_signature(user_word(record + sizeof(__u64)));
  return is_user_address(return_address) && follows_call(return_address);
}

// Looks at the segment's last words, from the top down, and then at its first words.
static long stop_at_frame_record(__u32 index, struct word_search* search) {
  __u64 slot = index < SEARCHED_WORDS ? search->end - (index + 1) * sizeof(__u64)
                                      : search->start + (index - SEARCHED_WORDS) * sizeof(__u64);
  __u64 word = slot >= search->start && slot < search->end ? user_word(slot) : 0;
  if (!is_record_elsewhere(word, search)) {
    return 0;
  }
  search->found = word;
  return 1;
}

// Returns the frame record on the stack that switched to this segment, or 0.
__noinline __u64 find_switch_record(__u64 start, __u64 end, __u64 frame_pointer) {
  struct word_search search = {.start = start, .end = end};
  if (is_record_elsewhere(frame_pointer, &search)) {
    return frame_pointer;
  }
  bpf_loop(2 * SEARCHED_WORDS, stop_at_frame_record, &search, 0);
  return search.found;
}

// For a thread that is not on its own stack. It already has small windows here and at home.
static __always_inline void add_segments(struct pp_sample* sample) {
  __u64 start = sample->registers[REGISTER_STACK_POINTER];
  __u64 frame_pointer = sample->registers[REGISTER_FRAME_POINTER];
  __u64 home_end = sample->stack_top + STACK_TOP_SLACK;
  __u64 end = end_of_segment(start);
  if (end > sample->stack_address + sample->stack_bytes) {
    sample->stack_bytes = end - sample->stack_address;
  }
  __u64 room = PP_MAX_STACK_BYTES - sample->stack_bytes - HOME_WINDOW_BYTES;
#pragma unroll
  for (int at = 0; at <= PP_SEGMENTS; at++) {
    __u64 record =
        find_switch_record(start, end != 0 ? end : start + FOREIGN_WINDOW_BYTES, frame_pointer);
    __u64 from = record - RED_ZONE_BYTES;
    if (record == 0 || home_end - from <= HOME_WINDOW_BYTES) {
      return;
    }
    if (home_end - from <= room + HOME_WINDOW_BYTES) {
      sample->home_address = from;
      sample->home_bytes = home_end - from;
      return;
    }
    start = record;
    frame_pointer = user_word(record);
    end = end_of_segment(start);
    __u64 bytes = end != 0 ? end - from : FOREIGN_WINDOW_BYTES;
    if (at == PP_SEGMENTS || bytes > room) {
      return;
    }
    sample->segments[at] = (struct pp_window){from, bytes};
    room -= bytes;
  }
}

// Before it calls C, Go's asmcgocall saves the goroutine and the depth of its stack.
static long stop_at_saved_goroutine(__u32 index, struct word_search* search) {
  __u64 slot = search->end - (index + 2) * sizeof(__u64);
  if (slot < search->start) {
    return 1;
  }
  __u64 depth = user_word(slot + GO_SAVED_DEPTH_OFFSET);
  if (depth == 0 || depth > MAX_GOROUTINE_STACK_BYTES || (depth & 7) != 0) {
    return 0;
  }
  __u64 goroutine = user_word(slot + GO_SAVED_GOROUTINE_OFFSET);
  if (!is_user_address(goroutine)) {
    return 0;
  }
  // A signal may have interrupted the goroutine while C was calling it back. It then need not have
  // a saved stack pointer, so its stack is copied from the lower bound.
  __u64 saved_sp = user_word(goroutine + GO_SAVED_SP_OFFSET);
  __u64 sp = saved_sp != 0 ? saved_sp : user_word(goroutine);
  __u64 top = goroutine_stack_top(goroutine, sp);
  if (top == 0 || top - sp + STACK_TOP_SLACK < depth) {
    return 0;
  }
  search->first = sp;
  search->found = top;
  return 1;
}

static __always_inline void add_goroutine_window(struct pp_sample* sample,
                                                 const struct word_search* search) {
  sample->segments[1] = (struct pp_window){
      search->first, at_most(search->found - search->first, MAX_GOROUTINE_WINDOW_BYTES)};
}

// Adds a window on the goroutine that called the C code on this thread's own stack, if one did.
// `start` and `end` bound the used part of that stack.
__noinline int add_calling_goroutine(struct pp_sample* sample, __u64 start, __u64 end) {
  if (sample == NULL) {
    return 0;
  }
  struct word_search search = {.start = start, .end = end};
  bpf_loop(sample->stack_top != 0 ? GO_SEARCHED_WORDS : GO_SEARCHED_WORDS_FROM_MAPPING_END,
           stop_at_saved_goroutine, &search, 0);
  if (search.found != 0) {
    add_goroutine_window(sample, &search);
  }
  return 0;
}

// The place of the running goroutine in a thread's struct m varies with Go's version. It is the one
// other goroutine there that belongs to the thread and has saved its stack pointer.
static long stop_at_current_goroutine(__u32 index, struct word_search* search) {
  __u64 goroutine = user_word(search->start + (index + 1) * sizeof(__u64));
  if (!is_user_address(goroutine) || user_word(goroutine + GO_THREAD_OFFSET) != search->start) {
    return 0;
  }
  search->first = user_word(goroutine + GO_SAVED_SP_OFFSET);
  search->found = goroutine_stack_top(goroutine, search->first);
  return search->found != 0;
}

// Adds a window on the goroutine for which this thread runs on its scheduler's stack, if there is
// one.
__noinline int add_current_goroutine(struct pp_sample* sample, __u64 thread) {
  struct word_search search = {.start = thread};
  bpf_loop(GO_SEARCHED_THREAD_WORDS, stop_at_current_goroutine, &search, 0);
  if (sample != NULL && search.found != 0) {
    add_goroutine_window(sample, &search);
  }
  return 0;
}

// For a thread that is running Go code. If C has called that code, the frame pointer chain ends in
// the C, so both stacks must be copied.
static __always_inline void add_calling_c(struct pp_sample* sample) {
  __u64 goroutine = sample->registers[REGISTER_GOROUTINE];
  __u64 thread = user_word(goroutine + GO_THREAD_OFFSET);
  __u64 scheduler = user_word(thread);
  __u64 left_at = user_word(scheduler + GO_SAVED_SP_OFFSET);
  __u64 end =
      sample->stack_top != 0 ? sample->stack_top + STACK_TOP_SLACK : left_at + FOREIGN_WINDOW_BYTES;
  // cgocallback keeps the previous saved stack pointer near the new one.
  __u64 previous = user_word(left_at + GO_PREVIOUS_SP_OFFSET);
  bool is_called_by_c = left_at != 0 && previous >= left_at && previous < end;
  // The scheduler's stack is the thread's own, and the runtime calls the C library on it.
  bool needs_all = is_called_by_c || !GO_KEEPS_FRAME_POINTERS;
  if (needs_all || goroutine == scheduler) {
    sample->stack_bytes =
        at_most(sample->goroutine_stack_top + STACK_TOP_SLACK - sample->stack_address,
                needs_all ? MAX_GOROUTINE_WINDOW_BYTES : GO_SCHEDULER_WINDOW_BYTES);
  }
  if (is_called_by_c) {
    sample->segments[0] = (struct pp_window){left_at, at_most(end - left_at, MAX_SEGMENT_BYTES)};
  }
  if (goroutine == scheduler && !GO_KEEPS_FRAME_POINTERS) {
    add_current_goroutine(sample, thread);
  } else if (goroutine == scheduler && is_called_by_c) {
    add_calling_goroutine(sample, sample->registers[REGISTER_STACK_POINTER], end);
  }
}

__noinline int add_other_stacks(struct pp_sample* sample) {
  if (sample == NULL || sample->stack_bytes == 0) {
    return 0;
  }
  struct task_struct* task = bpf_get_current_task_btf();
  __u64 sp = sample->registers[REGISTER_STACK_POINTER];
  bool is_go_thread = task->sas_ss_size == GO_SIGNAL_STACK_BYTES;
  bool is_in_go_handler = is_go_thread && sp - task->sas_ss_sp < GO_SIGNAL_STACK_BYTES;
  if (sample->goroutine_stack_top != 0) {
    add_calling_c(sample);
  } else if (sample->home_bytes != 0 && is_in_go_handler) {
    add_calling_goroutine(sample, sample->home_address, sample->home_address + sample->home_bytes);
  } else if (sample->home_bytes != 0) {
    add_segments(sample);
  } else if (is_go_thread &&
             sample->stack_bytes <= PP_MAX_STACK_BYTES - MAX_GOROUTINE_WINDOW_BYTES) {
    add_calling_goroutine(sample, sp, sample->stack_address + sample->stack_bytes);
  }
  return 0;
}
