// Reports each uprobe hit on a marker, with the usage counters at that moment. Userspace turns the
// hits into phases.
#include "bpf/machine.bpf.h"
#include "focus.bpf.h"
#include "sites.bpf.h"
#include "usage.bpf.h"

static const struct watched_frames no_frames = {};

// Whether the call that was made at that frame now has another return address, and so is another
// call. A function at its own frame's position has not saved the link register, or has restored it.
static __always_inline bool is_replaced(const struct watched_frames* frames, __u64 index,
                                        __u64 position, __u64 link) {
  __u64 now = link;
  if ((!HAS_LINK_REGISTER || frames->frame[index] != position) &&
      (frames->slot[index] == 0 ||
       bpf_probe_read_user(&now, sizeof(now), (void*)frames->slot[index]) != 0)) {
    return false;
  }
  return without_signature(now) != frames->return_address[index];
}

// A marked call has ended, whether by return, throw or longjmp, once the stack position is above
// its frame or its return address has been replaced. Forgets all such calls, and returns the
// outermost one's frame.
__noinline __u64 forget_gone_frames(__u64 task, __u64 position, __u64 link) {
  struct watched_frames* frames = bpf_map_lookup_elem(&watched, &task);
  if (frames == NULL) {
    return 0;
  }
  for (__u64 i = 0; i < MAX_WATCHED_FRAMES && i < frames->count; i++) {
    __u64 frame = frames->frame[i];
    if (frame < position || is_replaced(frames, i, position, link)) {
      frames->count = i;
      return frame;
    }
  }
  return 0;
}

__noinline int watch_frame(__u64 task, __u64 position, __u64 return_address, __u64 return_slot) {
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
      (count == 0 || frames->frame[(count - 1) % MAX_WATCHED_FRAMES] != position)) {
    frames->frame[count] = position;
    frames->slot[count] = return_slot != 0 ? position + sizeof(__u64) - return_slot : 0;
    frames->return_address[count] = return_address;
    frames->count = count + 1;
  }
  return 0;
}

// For a function that is being entered or left.
static __always_inline __u64 return_address_at(__u64 position, __u64 link) {
  return HAS_LINK_REGISTER ? without_signature(link) : user_word(position);
}

// Whether the thread is on a coroutine's stack, or a signal's, and not on the one that it started
// with. Positions on different stacks say nothing about which call is the caller.
static __always_inline bool is_on_other_stack(const struct thread_state* thread, __u64 position) {
  // The kernel keeps other mappings at least 128 MiB away from the main thread's stack. Any other
  // thread is taken to have the usual 8 MiB.
  __u64 own_bytes = thread->tid == thread->pid ? 128 << 20 : 8 << 20;
  return thread->stack_top != 0 && thread->stack_top + RED_ZONE_BYTES - position > own_bytes;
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
  __u64 registers[PP_ARGUMENT_REGISTERS];
  copy_argument_registers(registers, regs);
  __u64 position = stack_position(PT_REGS_SP(regs));
  __u64 link = LINK_REGISTER(regs);
  if (process == NULL || is_repeat(site, thread, regs) ||
      (registers[site->skip_register & 15] & site->skip_bits) != 0) {
    return 0;
  }
  if (thread->on_cpu_since == 0) {
    make_up_for_switch();
  }
  thread->may_have_spans = 1;
  move_focus(site, thread, process, position);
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

  record->frame = position;
  if ((flags & PP_SITE_GO) != 0) {
    __u64 top = 0;
    record->goroutine = GOROUTINE(regs);
    bpf_probe_read_user(&top, sizeof(top), (void*)record->goroutine + sizeof(__u64));
    record->frame = position - top;
  } else if (is_on_other_stack(thread, position)) {
    record->is_on_other_stack = 1;
    record->return_address = return_address_at(position, link);
  } else {
    record->gone_frame = forget_gone_frames((__u64)task, position, link);
    if ((flags & PP_SITE_ENTRY) != 0) {
      record->return_address = return_address_at(position, link);
      watch_frame((__u64)task, position, record->return_address, site->return_slot);
    }
  }
  submit_event(record);
  return 0;
}
