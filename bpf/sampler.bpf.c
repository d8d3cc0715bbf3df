// Takes a sample: registers, kernel frames, and the live part of the user stack.
//
// Unwinding is left to userspace, because a process's tables cannot reach the kernel before its
// first sample. What is copied depends on where the stack pointer is:
//   on the thread's own stack   everything up to the pointer that the thread started with;
//   on a goroutine's stack      a little, if the frame pointer chain has the rest;
//   elsewhere                   a window there (a signal or coroutine stack) and another at home.
// stack_windows.bpf.h then adds windows for a thread whose callers are on further stacks.
#include "bpf/machine.bpf.h"
#include "causes/causes.bpf.h"
#include "focus.bpf.h"
#include "ownership.bpf.h"
#include "stack_windows.bpf.h"
#include "tracking.bpf.h"

#define PF_IO_WORKER 0x10
#define MAX_STACK_SWITCHES 4
// Looking a mapping up costs an interrupt, so a thread does it no more often than this.
#define ANY_MAPPING_NS 8000000
#define SAME_MAPPING_NS 250000000

// Each program has scratch space of its own, because a timer sample can interrupt any other BPF
// program on the same CPU.
enum sample_space { SPACE_OF_TIMER, SPACE_OF_WAITS, SAMPLE_SPACES };

struct scratch {
  struct pp_sample sample;
  __u64 kernel_frames[PP_MAX_KERNEL_FRAMES];
  struct pp_frame_link links[PP_MAX_FRAME_LINKS];
  __u64 stack_switches;
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, SAMPLE_SPACES);
  __type(key, __u32);
  __type(value, struct scratch);
} scratch_space SEC(".maps");

static __always_inline struct scratch* find_scratch(__u32 space) {
  return bpf_map_lookup_elem(&scratch_space, &space);
}

static long note_mapping_end(struct task_struct* task, struct vm_area_struct* mapping, __u64* end) {
  *end = mapping->vm_end;
  return 0;
}

static long sight_mapping(struct task_struct* task, struct vm_area_struct* mapping,
                          struct pp_sighting* sighting) {
  struct file* file = KERNEL_READ(mapping, vm_file);
  if (file != NULL) {
    sighting->map_start = mapping->vm_start;
    sighting->map_end = mapping->vm_end;
    identify_file(&sighting->file, task, file);
  }
  return 0;
}

// Announces the library that the sample is in, so that userspace opens it now. A short-lived
// process's library may be deleted before its mapping record is read.
static __always_inline void sight_library(struct task_struct* task, struct thread_state* thread,
                                          const struct pp_sample* sample) {
  __u64 pc = sample->registers[REGISTER_PROGRAM_COUNTER];
  __u64 time = sample->header.time;
  struct sighted_mapping* sighted = thread->sighted;
  if (time - sighted[0].time < ANY_MAPPING_NS) {
    return;
  }
  for (int at = 0; at < SIGHTED_MAPPINGS; at++) {
    if (pc - sighted[at].start < sighted[at].bytes && time - sighted[at].time < SAME_MAPPING_NS) {
      return;
    }
  }
  struct pp_sighting sighting = {.kind = PP_SIGHTING, .tid = thread->tid};
  bpf_find_vma(task, pc, sight_mapping, &sighting, 0);
  for (int at = SIGHTED_MAPPINGS - 1; at > 0; at--) {
    sighted[at] = sighted[at - 1];
  }
  sighted[0] =
      (struct sighted_mapping){time, sighting.map_start, sighting.map_end - sighting.map_start};
  if (sighting.map_start != 0) {
    announce_file(&sighting);
  }
}

static __always_inline void choose_windows(struct pp_sample* sample, struct task_struct* task) {
  __u64 sp = sample->registers[REGISTER_STACK_POINTER];
  __u64 start = sp - RED_ZONE_BYTES;
  __u64 end = sample->stack_top + STACK_TOP_SLACK;
  sample->stack_address = start;
  sample->goroutine_stack_top = goroutine_stack_top(sample->registers[REGISTER_GOROUTINE], sp);
  if (sample->goroutine_stack_top != 0) {
    sample->stack_bytes = GOROUTINE_WINDOW_BYTES;
    return;
  }
  if (sample->stack_top == 0) {
    bpf_find_vma(task, sp, note_mapping_end, &end, 0);
  }
  if (end - start <= PP_MAX_STACK_BYTES) {
    sample->stack_bytes = end - start;
    return;
  }
  sample->stack_bytes = FOREIGN_WINDOW_BYTES;
  if (sample->stack_top != 0) {
    sample->home_address = end - HOME_WINDOW_BYTES;
    sample->home_bytes = HOME_WINDOW_BYTES;
  }
}

// Returns 1 at the end of the chain. Its state is in the scratch space, past the last link.
static long follow_frame_pointer(__u32 index, const __u32* space) {
  struct scratch* scratch = find_scratch(*space);
  if (scratch == NULL) {
    return 1;
  }
  __u64 count = scratch->sample.frame_links;
  if (count >= PP_MAX_FRAME_LINKS - 1) {
    return 1;
  }
  struct pp_frame_link* link = &scratch->links[count];
  __u64 address = link->address;
  if (!is_user_address(address) || (address & 7) != 0 ||
      bpf_probe_read_user(&link->next, 2 * sizeof(__u64), (void*)address) != 0 ||
      !is_user_address(without_signature(link->return_address))) {
    return 1;
  }
  __u64 next = link->next;
  if (address - scratch->sample.stack_address + 16 <= scratch->sample.stack_bytes &&
      address >= scratch->sample.stack_address) {
    link->address = next;
  } else {
    link[1].address = next;
    scratch->sample.frame_links = count + 1;
  }
  if (next <= address) {
    scratch->stack_switches += 1;
  }
  return scratch->stack_switches >= MAX_STACK_SWITCHES;
}

struct stack_copy {
  struct bpf_dynptr record;
  __u64 from;
  __u64 end;
  __u64 offset;
};

// One untouched page would fail a bulk read. A failed read leaves zeros, and the copy goes on.
static long copy_page(__u32 index, struct stack_copy* copy) {
  if (copy->from >= copy->end) {
    return 1;
  }
  __u64 bytes = PAGE_BYTES - (copy->from & (PAGE_BYTES - 1));
  if (bytes > copy->end - copy->from) {
    bytes = copy->end - copy->from;
  }
  void* to = bpf_dynptr_data(&copy->record, copy->offset, PAGE_BYTES);
  barrier_var(bytes);
  if (to == NULL || bytes > PAGE_BYTES) {
    return 1;
  }
  bpf_probe_read_user(to, bytes, (void*)copy->from);
  copy->from += bytes;
  copy->offset += bytes;
  return 0;
}

// Returns 0 if the ring has no room.
__noinline int submit_sample(__u32 space) {
  struct scratch* scratch = find_scratch(space);
  struct cause_scratch* causes = find_cause_scratch();
  if (scratch == NULL || causes == NULL) {
    return 0;
  }
  struct pp_sample* sample = &scratch->sample;
  __u64 head_bytes = sizeof(*sample) + sample->kernel_frames * sizeof(__u64);
  __u64 link_bytes = sample->frame_links * sizeof(struct pp_frame_link);
  barrier_var(head_bytes);
  barrier_var(link_bytes);
  __u64 cause_bytes = sample->cause_bytes;
  barrier_var(cause_bytes);
  if (head_bytes > offsetof(struct scratch, links) || link_bytes > sizeof(scratch->links) ||
      cause_bytes > PP_CAUSE_BYTES) {
    return 0;
  }
  // The verifier wants every slice a whole page long, so a record with a stack has a spare page.
  __u32 stack_bytes = sample->stack_bytes + sample->home_bytes;
  for (int at = 0; at < PP_SEGMENTS; at++) {
    stack_bytes += sample->segments[at].bytes;
  }
  __u32 bytes =
      head_bytes + link_bytes + cause_bytes + (stack_bytes != 0 ? stack_bytes + PAGE_BYTES : 0);
  struct stack_copy copy;
  if (bpf_ringbuf_reserve_dynptr(&samples, bytes, 0, &copy.record) != 0) {
    bpf_ringbuf_discard_dynptr(&copy.record, 0);
    return 0;
  }
  bpf_dynptr_write(&copy.record, 0, scratch, head_bytes, 0);
  bpf_dynptr_write(&copy.record, head_bytes, causes->items, cause_bytes, 0);
  bpf_dynptr_write(&copy.record, head_bytes + cause_bytes, scratch->links, link_bytes, 0);
  copy.offset = head_bytes + link_bytes + cause_bytes;
  copy.from = sample->stack_address;
  copy.end = copy.from + sample->stack_bytes;
  bpf_loop(PP_MAX_STACK_BYTES / PAGE_BYTES + 1, copy_page, &copy, 0);
  copy.from = sample->home_address;
  copy.end = copy.from + sample->home_bytes;
  bpf_loop(PP_MAX_STACK_BYTES / PAGE_BYTES + 1, copy_page, &copy, 0);
  if ((sample->segments[0].bytes | sample->segments[1].bytes) != 0) {
#pragma unroll
    for (int at = 0; at < PP_SEGMENTS; at++) {
      copy.from = sample->segments[at].address;
      copy.end = copy.from + sample->segments[at].bytes;
      bpf_loop(PP_MAX_STACK_BYTES / PAGE_BYTES + 1, copy_page, &copy, 0);
    }
  }
  __u64 threshold = control.is_dozing ? 0 : settings.sample_wakeup_bytes;
  bpf_ringbuf_submit_dynptr(&copy.record, wakeup_flag(&samples, threshold));
  return 1;
}

// While a uprobe is being served, the thread's program counter is not where its code would have it:
// it is past the breakpoint, or in the page where the displaced instruction is stepped.
static __always_inline void undo_uprobe(struct pp_sample* sample, struct task_struct* task) {
  if (!bpf_core_field_exists(task->utask)) {
    return;  // The kernel was built without uprobes.
  }
  __u64* pc = &sample->registers[REGISTER_PROGRAM_COUNTER];
  struct uprobe_task* probed = KERNEL_READ(task, utask);
  __u64 slot = probed != NULL ? KERNEL_READ(probed, xol_vaddr) : 0;
  if (slot != 0 && *pc - slot <= LONGEST_INSTRUCTION) {
    *pc += KERNEL_READ(probed, vaddr) - slot;
  } else if (sample->kernel_frames != 0 && is_past_breakpoint(*pc)) {
    sample->flags |= PP_AFTER_BREAKPOINT;
  }
}

static __always_inline __u16 context_of(struct task_struct* task) {
  if ((task->flags & (PF_KTHREAD | PF_IO_WORKER)) != 0) {
    return PP_IN_KERNEL_THREAD;
  }
  if ((task->flags & PF_EXITING) != 0) {
    return PP_IN_EXIT;
  }
  if (BPF_CORE_READ_BITFIELD_PROBED(task, in_execve)) {
    return PP_IN_EXEC;
  }
  return KERNEL_READ(task, mm) != NULL ? PP_IN_PROGRAM : PP_IN_KERNEL_THREAD;
}

// Looks at the registers and the stack of a thread that is running its program. It is a function of
// its own so that its large frame does not count against the stack of the readers of causes.
__noinline int look_at_program(__u32 space) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct thread_state* thread = find_thread(task);
  struct scratch* scratch = find_scratch(space);
  if (thread == NULL || scratch == NULL) {
    return 0;
  }
  struct pp_sample* sample = &scratch->sample;
  bool is_64_bit = copy_user_registers(sample->registers, task);
  sample->stack_top = thread->stack_top;
  drop_focus_if_gone(thread, stack_position(sample->registers[REGISTER_STACK_POINTER]));
  if (is_64_bit) {
    undo_uprobe(sample, task);
    choose_windows(sample, task);
    scratch->stack_switches = 0;
    scratch->links[0].address = sample->registers[REGISTER_FRAME_POINTER];
    __u32 walked_space = space;
    bpf_loop(4 * PP_MAX_FRAME_LINKS, follow_frame_pointer, &walked_space, 0);
  }
  sight_library(task, thread, sample);
  return 0;
}

static __always_inline void add_causes(struct pp_sample* sample) {
  struct cause_scratch* causes = find_cause_scratch();
  if (causes != NULL && control.compilers_recognized != 0) {
    sample->cause_reader =
        read_causes(sample->registers[REGISTER_STACK_POINTER], sample->kernel_frames);
    sample->cause_bytes = causes->bytes;
  }
}

SEC("perf_event")
int on_timer(struct bpf_perf_event_data* context) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct thread_state* thread = thread_in_target(task);
  struct scratch* scratch = find_scratch(SPACE_OF_TIMER);
  if (thread == NULL || scratch == NULL) {
    return 0;
  }
  struct process_state* process = find_announced(thread);
  if (process == NULL) {
    return 0;
  }
  if (thread->on_cpu_since == 0) {
    make_up_for_switch();
  }
  cut_long_busy_interval(thread);
  if ((settings.has_focus && !is_in_focus(thread, process)) || is_memory_hidden(task)) {
    return 0;
  }
  __sync_fetch_and_add(&counters.samples_taken, 1);
  thread->may_have_spans = 1;
  struct pp_sample* sample = &scratch->sample;
  __builtin_memset(sample, 0, sizeof(*sample));
  fill_header(&sample->header, thread, PP_SAMPLE);
  thread_usage(&sample->usage, task, thread);
  sample->context = context_of(task);
  observe_memory(process, KERNEL_READ(task, mm));
  sample->rss_bytes = process->last_rss;
  if ((__s64)PT_REGS_IP(&context->regs) < 0) {  // The kernel has the upper half of the addresses.
    long bytes = bpf_get_stack(context, scratch->kernel_frames, sizeof(scratch->kernel_frames), 0);
    sample->kernel_frames = bytes > 0 ? (__u64)bytes / sizeof(__u64) : 0;
  }
  if (sample->context == PP_IN_PROGRAM) {
    look_at_program(SPACE_OF_TIMER);
    add_other_stacks(sample);
    add_causes(sample);
  }
  if (submit_sample(SPACE_OF_TIMER)) {
    return 0;
  }
  sample->stack_bytes = 0;
  sample->home_bytes = 0;
  __builtin_memset(sample->segments, 0, sizeof(sample->segments));
  sample->frame_links = 0;
  sample->flags |= PP_STACK_DROPPED;
  if (!submit_sample(SPACE_OF_TIMER)) {
    __sync_fetch_and_add(&counters.samples_lost, 1);
    forget_sent_texts();
  }
  return 0;
}

// For `record --off-cpu`. A wait's length is known only when it is over, and a thread's stack can
// be read only while it runs. At the end of the system call that waited, the stack is still the
// same.
SEC("tp_btf/sys_exit")
int BPF_PROG(on_wait_end) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct thread_state* thread = find_thread(task);
  if (thread == NULL || thread->unsampled_wait_ns == 0) {
    return 0;
  }
  struct scratch* scratch = find_scratch(SPACE_OF_WAITS);
  struct process_state* process = find_announced(thread);
  __u64 wait_ns = thread->unsampled_wait_ns;
  thread->unsampled_wait_ns = 0;
  if (scratch == NULL || process == NULL || is_memory_hidden(task)) {
    return 0;
  }
  struct pp_sample* sample = &scratch->sample;
  __builtin_memset(sample, 0, sizeof(*sample));
  fill_header(&sample->header, thread, PP_SAMPLE);
  thread_usage(&sample->usage, task, thread);
  sample->rss_bytes = process->last_rss;
  sample->wait_ns = wait_ns;
  sample->blocker = thread->unsampled_blocker;
  look_at_program(SPACE_OF_WAITS);
  add_other_stacks(sample);
  if (!submit_sample(SPACE_OF_WAITS)) {
    __sync_fetch_and_add(&counters.waits_lost, 1);
  }
  return 0;
}
