// The maps and globals that the programs share. state.bpf.c defines them.
#pragma once

#include "kernel_read.bpf.h"
// The helpers need the kernel's types first.
#include <bpf/bpf_tracing.h>

#include "records.h"

// The smallest page of any machine. The size on this one is settings.page_bytes.
#define PAGE_BYTES 4096ULL

#define SIGHTED_MAPPINGS 3

struct sighted_mapping {
  __u64 time;
  __u64 start;
  __u64 bytes;
};

#define COMPILER_IMAGES 4

// Where a process has mapped a compiler's file.
struct compiler_image {
  __u64 key[3];  // A pp_compiler_key, or zeros if there is no such file.
  __u64 bias;    // What to add to an ELF address.
};

// The result of the latest search of a thread's mappings. See causes/causes.bpf.c.
struct compiler_images {
  struct compiler_image parts[COMPILER_IMAGES];
  __u64 time;
  __u64 state;
  __u64 searches;
  __u64 was_in_kernel;
};

struct thread_state {
  __u32 tid;  // These two are first, for userspace to read.
  __u32 pid;
  __u64 process;
  __u64 stack_top;
  __u64 on_cpu_since;  // 0 while off the CPU.
  __u64 cpu_at_switch_in;
  __u64 run_queue;  // This and the next are explained in usage.bpf.h.
  __u64 withheld_at_switch_in;
  __u64 busy_since;
  __u64 blocked_since;
  __u64 blocked_ns;  // Its latest sleep on I/O, until the process is charged with it.
  __u64 run_delay_at_switch_out;
  struct sighted_mapping sighted[SIGHTED_MAPPINGS];  // The latest first.
  __u64 focus_frame;
  __u64 focus_scopes;
  struct pp_usage base;     // The kernel's totals when tracking of the thread began.
  struct pp_usage settled;  // The part of its usage that has been added to its process.
  __u64 alloc_bytes;
  __u64 allocs;
  __u64 allocator_frame;  // The allocator call in progress: its stack pointer, or 0.
  __u64 allocator_request;
  __u64 allocator_extra;
  __u32 allocator;
  __u32 may_have_spans;  // It has hit a marker or been sampled, so its end is reported.
  __u64 last_hit_address;
  __u32 last_hit_file;
  __u32 last_hit_generation;
  struct compiler_images compiler;
  __u32 is_blocked;  // This and the rest are explained in waits.bpf.h.
  __u32 blocker;
  __u32 is_blocked_in_call;
  __u32 unsampled_blocker;
  __u64 waited_at_block;
  __u64 unsampled_wait_ns;
};

struct process_state {
  __u64 mm;  // 0 while it borrows its parent's memory, after vfork.
  __s64 threads;
  __u64 is_announced;
  __u64 last_rss;
  __u64 announced_rss;
  __u64 recent_peak;
  __s64 live_heap;
  __u64 reported_cpu_ns;
  __u64 blocked_ns;
  __s64 focus_goroutines;
  __u64 focus_sequence;
  struct pp_usage settled;
  __u64 has_lost_files;
  __s64 awake_threads;  // This and the rest are explained in waits.bpf.h.
  __u64 last_block_time;
  __s32 blocked_threads[PP_BLOCKERS];
  __u64 brief_wait_ns[PP_BLOCKERS];
  __u64 waited_ns[PP_BLOCKERS];
  __u64 sampled_wait_ns[PP_BLOCKERS];
};

// Hash maps, not task storage: on 6.1 a task storage look-up fails when it interrupts another.
struct threads_map {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __uint(max_entries, PP_MAX_THREADS);
  __type(key, __u64);  // The task_struct's address, which survives an exec by any thread.
  __type(value, struct thread_state);
};

struct processes_map {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __uint(max_entries, PP_MAX_THREADS);
  __type(key, __u64);
  __type(value, struct process_state);
};

struct seen_files_map {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 2048);
  __type(key, struct pp_file);
  __type(value, __u64);
};

#define MAX_WATCHED_FRAMES 16

// The outermost marked calls of a thread, so that a throw or longjmp past them can be noticed.
struct watched_frames {
  __u64 count;
  __u64 frame[MAX_WATCHED_FRAMES];
  __u64 slot[MAX_WATCHED_FRAMES];  // Where the stack holds the return address, or 0 if unknown.
  __u64 return_address[MAX_WATCHED_FRAMES];
};

struct watched_frames_map {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __uint(max_entries, 16384);
  __type(key, __u64);
  __type(value, struct watched_frames);
};

struct sites_map {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __uint(max_entries, PP_MAX_SITES);
  __type(key, __u64);
  __type(value, struct pp_site);
};

// Userspace sizes each ring before loading.
struct ring_map {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, 262144);
};

extern struct threads_map threads SEC(".maps");
extern struct processes_map processes SEC(".maps");
extern struct seen_files_map seen_files SEC(".maps");
extern struct watched_frames_map watched SEC(".maps");
extern struct sites_map sites SEC(".maps");
extern struct ring_map samples SEC(".maps");
extern struct ring_map events SEC(".maps");
extern struct ring_map sightings SEC(".maps");
extern struct ring_map busy SEC(".maps");
extern struct ring_map file_uses SEC(".maps");
extern struct ring_map waits SEC(".maps");

extern const volatile struct pp_settings settings;
extern volatile struct pp_control control;
extern struct pp_counters counters;

static __always_inline bool is_user_address(__u64 address) {
  return address >= PAGE_BYTES && address < 1ULL << 56;
}

// Returns 0 if the word cannot be read.
static __always_inline __u64 user_word(__u64 address) {
  __u64 word = 0;
  bpf_probe_read_user(&word, sizeof(word), (void*)address);
  return word;
}

static __always_inline struct thread_state* find_thread(struct task_struct* task) {
  __u64 key = (__u64)task;
  return bpf_map_lookup_elem(&threads, &key);
}

static __always_inline struct process_state* find_process(const struct thread_state* thread) {
  __u64 key = thread->process;
  return bpf_map_lookup_elem(&processes, &key);
}

// Returns the process only once its start record has been emitted. Another CPU may be in the middle
// of adopting it, and no record may come before that one.
static __always_inline struct process_state* find_announced(const struct thread_state* thread) {
  struct process_state* process = thread != NULL ? find_process(thread) : NULL;
  return process != NULL && process->is_announced ? process : NULL;
}

static __always_inline void fill_header(struct pp_header* header, const struct thread_state* thread,
                                        __u32 kind) {
  header->time = bpf_ktime_get_ns();
  header->process = thread->process;
  header->pid = thread->pid;
  header->tid = thread->tid;
  header->kind = kind;
  header->cpu = bpf_get_smp_processor_id();
}

// Userspace drains on a timer; a wake-up is worth its cost only when a ring is filling.
static __always_inline __u64 wakeup_flag(void* ring, __u64 threshold) {
  return bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) >= threshold ? BPF_RB_FORCE_WAKEUP
                                                                 : BPF_RB_NO_WAKEUP;
}

static __always_inline __u64 event_wakeup_flag(void) {
  return wakeup_flag(&events, control.is_dozing ? 0 : settings.event_ring_bytes / 8);
}

static __always_inline void submit_event(void* record) {
  bpf_ringbuf_submit(record, event_wakeup_flag());
}

static __always_inline void emit_probing(__u64 process, __u32 inode, __u16 change, __u16 reason) {
  struct pp_probing record = {
      {.time = bpf_ktime_get_ns(), .process = process, .kind = PP_PROBING}, inode, change, reason};
  if (bpf_ringbuf_output(&events, &record, sizeof(record), event_wakeup_flag()) != 0) {
    __sync_fetch_and_add(&counters.events_lost, 1);
  }
}
