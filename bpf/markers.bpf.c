// Reports each uprobe hit on a marker, with the usage counters at that moment. Userspace turns the
// hits into phases.
#include "focus.bpf.h"
#include "sites.bpf.h"
#include "usage.bpf.h"
#include "x86_64.bpf.h"

static const struct watched_frames no_frames = {};

// A marked call has ended, whether by return, throw or longjmp, once the stack pointer is above its
// return address or that address has been overwritten. Forgets all such calls, and returns the
// outermost one's frame.
__noinline __u64 forget_gone_frames(__u64 task, __u64 sp) {
  struct watched_frames* frames = bpf_map_lookup_elem(&watched, &task);
  if (frames == NULL) {
    return 0;
  }
  for (__u64 i = 0; i < MAX_WATCHED_FRAMES && i < frames->count; i++) {
    __u64 frame = frames->frame[i];
    __u64 slot = 0;
    if (frame < sp || (bpf_probe_read_user(&slot, sizeof(slot), (void*)frame) == 0 &&
                       slot != frames->return_address[i])) {
      frames->count = i;
      return frame;
    }
  }
  return 0;
}

__noinline int watch_frame(__u64 task, __u64 sp, __u64 return_address) {
  struct watched_frames* frames = bpf_map_lookup_elem(&watched, &task);
  if (frames == NULL) {
    bpf_map_update_elem(&watched, &task, &no_frames, BPF_NOEXIST);
    frames = bpf_map_lookup_elem(&watched, &task);
  }
  if (frames == NULL) {
    return 0;
  }
  __u64 count = frames->count;
  if (count < MAX_WATCHED_FRAMES &&
      (count == 0 || frames->frame[(count - 1) % MAX_WATCHED_FRAMES] != sp)) {
    frames->frame[count] = sp;
    frames->return_address[count] = return_address;
    frames->count = count + 1;
  }
  return 0;
}

// Whether the thread is on a coroutine's stack, or a signal's, and not on the one that it started
// with. Positions on different stacks say nothing about which call is the caller.
static __always_inline bool is_on_other_stack(const struct thread_state* thread, __u64 sp) {
  // The kernel keeps other mappings at least 128 MiB away from the main thread's stack. Any other
  // thread is taken to have the usual 8 MiB.
  __u64 own_bytes = thread->tid == thread->pid ? 128 << 20 : 8 << 20;
  return thread->stack_top != 0 && thread->stack_top + RED_ZONE_BYTES - sp > own_bytes;
}

// The program is sleepable so that it can fault in a name whose page was never touched.
static __always_inline void read_name(char* name, const struct pp_site* site,
                                      const __u64* registers) {
  const char* text = (void*)registers[site->name_register & 15];
  if ((site->flags & PP_SITE_NAME_SLICE) != 0) {
    __u64 length = registers[site->length_register & 15];
    barrier_var(length);
    if (length >= PP_NAME_BYTES) {
      length = PP_NAME_BYTES - 1;
    }
    bpf_copy_from_user(name, length, text);
    return;
  }
  char byte;
  bpf_copy_from_user(&byte, 1, text);
  if (bpf_probe_read_user_str(name, PP_NAME_BYTES, text) < 0) {
    bpf_copy_from_user(name, PP_NAME_BYTES - 1, text);
  }
}

SEC("uprobe.s")
int on_marker(struct pt_regs* regs) {
  struct pp_site* site = find_site(regs);
  if (site == NULL) {
    return 0;
  }
  __sync_fetch_and_add(&site->hits, 1);
  __sync_fetch_and_add(&counters.marker_hits, 1);
  struct task_struct* task = (void*)bpf_get_current_task();
  struct thread_state* thread = find_thread(task);
  struct process_state* process = find_announced(thread);
  // Read on one path only: clang would merge several into an access that the verifier refuses.
  __u64 registers[PP_REGISTERS];
  copy_registers(registers, regs);
  __u64 sp = PT_REGS_SP(regs);
  if (process == NULL || is_repeat(site, thread, regs) ||
      (registers[site->skip_register & 15] & site->skip_bits) != 0) {
    return 0;
  }
  thread->may_have_spans = 1;
  move_focus(site, thread, process, sp);
  __u8 flags = site->flags;
  char name[PP_NAME_BYTES] = {};
  if ((flags & (PP_SITE_NAME_STRING | PP_SITE_NAME_SLICE)) != 0) {
    read_name(name, site, registers);
  }

  // The last quarter of the ring is kept for forks, execs and exits.
  struct pp_marker* record = NULL;
  if (bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) < settings.event_ring_bytes / 4 * 3) {
    record = bpf_ringbuf_reserve(&events, sizeof(*record), 0);
  }
  if (record == NULL) {
    __sync_fetch_and_add(&site->lost, 1);
    __sync_fetch_and_add(&counters.markers_lost, 1);
    return 0;
  }
  __builtin_memset(record, 0, offsetof(struct pp_marker, name));
  __builtin_memcpy(record->name, name, sizeof(name));
  fill_header(&record->header, thread, PP_MARKER);
  record->site = site->id;
  record->cpu_flags = CPU_FLAGS(regs);
  thread_usage(&record->thread, task, thread);
  if ((flags & PP_SITE_PROCESS_USAGE) != 0) {
    process_usage(&record->process, task, process);
  }
  observe_memory(process, KERNEL_READ(task, mm));
  report_memory(&record->memory, process);

  record->frame = sp;
  if ((flags & PP_SITE_GO) != 0) {
    __u64 top = 0;
    record->goroutine = GOROUTINE(regs);
    bpf_probe_read_user(&top, sizeof(top), (void*)record->goroutine + sizeof(__u64));
    record->frame = sp - top;
  } else if (is_on_other_stack(thread, sp)) {
    record->is_on_other_stack = 1;
    bpf_probe_read_user(&record->return_address, sizeof(__u64), (void*)sp);
  } else {
    record->gone_frame = forget_gone_frames((__u64)task, sp);
    if ((flags & PP_SITE_ENTRY) != 0) {
      bpf_probe_read_user(&record->return_address, sizeof(__u64), (void*)sp);
      watch_frame((__u64)task, sp, record->return_address);
    }
  }
  submit_event(record);
  return 0;
}
