// Everything that the BPF programs and userspace exchange. Both sides compile this file, so it
// holds only fixed-width types. Times are CLOCK_MONOTONIC nanoseconds. Pids are as phaseprof's own
// pid namespace sees them.
#pragma once

#include "bpf/register_count.h"

#ifdef __cplusplus
#include <linux/types.h>
#define PP_ASSERT_SIZE(type, bytes) static_assert(sizeof(struct type) == (bytes))
#else
#define PP_ASSERT_SIZE(type, bytes) _Static_assert(sizeof(struct type) == (bytes), #type)
#endif

enum pp_limits {
  PP_ARGUMENT_REGISTERS = 16,  // Arguments are passed in registers with lower DWARF numbers.
  PP_MAX_STACK_BYTES = 1 << 20,
  PP_MAX_KERNEL_FRAMES = 127,
  PP_MAX_FRAME_LINKS = 1024,
  PP_SEGMENTS = 3,
  PP_NAME_BYTES = 96,
  PP_KERNEL_SYMBOL_BYTES = 320,
  PP_MAX_THREADS = 65536,
  PP_MAX_SITES = 8192,
  PP_VARIABLES = 8,
  PP_VARIABLE_NAME_WORDS = 4,
  PP_VARIABLE_BYTES = 64,
  PP_DIRECTORY_BYTES = 4096,
  PP_ARGUMENT_BYTES = 24576,
  PP_ARGUMENT_TAIL_BYTES = 8192,
  PP_CPU_WORDS = 8,
  PP_NAME_SLOTS = 262144,
  PP_MAX_INCLUDED = 8,
  PP_BRIEF_WAIT_NS = 1000000,  // Shorter waits are only summed.
  PP_LONG_WAIT_NS = 10000000,  // Shorter waits have no stack.
};

enum pp_target {
  PP_TARGET_TREE,  // One process and its descendants.
  PP_TARGET_CGROUP,
  PP_TARGET_HOST,
};

// An environment variable to report. `name` includes the equals sign, and `mask` selects its bytes.
struct pp_variable {
  __u64 name[PP_VARIABLE_NAME_WORDS];
  __u64 mask[PP_VARIABLE_NAME_WORDS];
  __u64 length;  // 0 for none.
};
PP_ASSERT_SIZE(pp_variable, 72);

// Read-only, and set before the programs are loaded.
struct pp_settings {
  __u64 sample_wakeup_bytes;
  __u64 event_ring_bytes;
  __u64 code_address_bits;  // The other bits of a return address may hold a signature.
  __u32 busy_ring_bytes;    // 0 if busy intervals are not wanted.
  __u32 has_focus;          // Only threads that markers have put in focus are sampled.
  __u32 target;
  __u32 root_pid;
  __u32 pid_namespace;
  __u32 has_owner;  // The recording is for a user without root. See ownership.bpf.h.
  __u32 owner_uid;
  __u32 page_bytes;
  __u32 file_ring_bytes;
  __u32 wait_ring_bytes;                 // 0 if waits are not watched.
  __u32 included_pids[PP_MAX_INCLUDED];  // The roots of further trees, or 0.
  struct pp_variable variables[PP_VARIABLES];
};
PP_ASSERT_SIZE(pp_settings, 672);

// Userspace may change these while the programs run.
struct pp_control {
  __u64 cgroup_id;
  // Set once every tracepoint is attached. A thread that was adopted earlier could exec or exit
  // unnoticed, and would then be unwound with the stack bounds of its previous program.
  __u64 is_following;
  __u64 gate_task;  // The address of the gate's task_struct, or 0 while there is no gate.
  // How many files have been put into the map of compilers. While it is 0, no causes are read.
  __u64 compilers_recognized;
  // Part of the name of every opened file. Changing it makes BPF send each path again.
  __u64 name_salt;
  // Set while the target is idle. The next sample or event then wakes userspace at once.
  __u64 is_dozing;
};
PP_ASSERT_SIZE(pp_control, 48);

struct pp_counters {
  __u64 samples_taken;
  __u64 samples_lost;
  __u64 events_lost;
  __u64 marker_hits;
  __u64 markers_lost;
  __u64 busy_lost;
  __u64 threads_untracked;
  __s64 live_processes;
  __u64 file_uses_lost;
  __u64 waits_lost;
  __u64 programs_hidden;  // From a user without root.
};
PP_ASSERT_SIZE(pp_counters, 88);

// Every record in every ring starts with a __u32 that holds its kind.
enum pp_kind {
  PP_SAMPLE,
  PP_FORK,
  PP_ADOPT,  // A process that was already running is now being tracked.
  PP_EXEC,
  PP_EXIT,
  PP_RELEASE,     // A process is no longer tracked, though it is still running.
  PP_THREAD_END,  // Only for threads that have hit a marker or been sampled.
  PP_MARKER,
  PP_PROGRESS,     // What a running process has used so far.
  PP_ENVIRONMENT,  // Comes just before its PP_EXEC.
  PP_COMMAND,      // Likewise.
  PP_RESIZE,       // A process's resident memory has changed by much.
  PP_PROBING,      // A process has gained or lost the probes of a file.
  PP_BUSY,
  PP_SIGHTING,
  PP_FILE_USE,
  PP_WAIT,
};

struct pp_header {
  __u32 kind;
  __u32 cpu;
  __u64 time;
  __u64 process;  // Made from the pid and the start time, so it is never reused.
  __u32 pid;
  __u32 tid;
};
PP_ASSERT_SIZE(pp_header, 32);

// Running totals of a thread or a process since tracking began.
struct pp_usage {
  __u64 cpu_ns;
  __u64 runqueue_ns;
  __u64 page_faults;
  __u64 read_bytes;
  __u64 written_bytes;
  __u64 alloc_bytes;
  __u64 allocs;
};
PP_ASSERT_SIZE(pp_usage, 56);

struct pp_memory {
  __u64 rss_bytes;
  __u64 recent_peak_bytes;  // Since the process's previous record that carries one.
  __s64 live_heap_bytes;
};
PP_ASSERT_SIZE(pp_memory, 24);

// One version of one file, as seen from one root directory.
struct pp_file {
  __u64 root;
  __u64 inode;
  __u64 change_time;
  __u64 size;
  __u32 device;
  __u32 generation;
};
PP_ASSERT_SIZE(pp_file, 40);

// PP_FORK, PP_ADOPT and PP_EXEC.
struct pp_start {
  struct pp_header header;
  struct pp_file executable;
  struct pp_usage usage;
  struct pp_memory memory;  // At an exec, the peak belongs to the program that was replaced.
  __u64 parent;
  __u64 cgroup_id;
  __u32 own_pid;  // In the process's own pid namespace.
  __u32 uid;
  __u32 gid;
  __u32 parent_rss_pages;
  char comm[16];
  char argv0[PP_NAME_BYTES];
};
PP_ASSERT_SIZE(pp_start, 296);

struct pp_environment {
  struct pp_header header;
  char values[PP_VARIABLES][PP_VARIABLE_BYTES];
};
PP_ASSERT_SIZE(pp_environment, 544);

// Followed by the directory's components, innermost first, the arguments, and the environment
// variables that configure build tools. Each of them ends in a zero.
struct pp_command {
  struct pp_header header;
  __u64 cpus[PP_CPU_WORDS];  // The mask of those that it may run on.
  __u64 root;
  __u32 uid;
  __u32 gid;
  __u16 directory_bytes;
  __u16 argument_bytes;
  __u16 has_directory;
  __u16 is_cut;  // Arguments are missing before the last PP_ARGUMENT_TAIL_BYTES.
  __u16 variable_bytes;
  __u16 is_output_captured;  // See CommandEvent.
  __u16 unused[2];
};
PP_ASSERT_SIZE(pp_command, 128);

struct pp_resize {
  struct pp_header header;
  __u64 rss_bytes;
};
PP_ASSERT_SIZE(pp_resize, 40);

// A thread of the target was on a CPU.
struct pp_busy {
  __u32 kind;  // PP_BUSY.
  __u32 cpu;
  __u64 start;
  __u64 end;
};
PP_ASSERT_SIZE(pp_busy, 24);

enum pp_file_action {
  PP_OPENED,
  PP_EXECUTED,
  PP_INHERITED,  // The file was already open when the program started.
  PP_RENAMED,    // This and the next are followed by the old path and the new one.
  PP_LINKED,
  PP_DELETED,
  PP_CONNECTED,  // For a Unix socket `device` is the server's pid. For TCP `generation` is its
                 // port.
  PP_MADE_IO_URING,
  PP_RUNS_32_BIT,
};

enum pp_file_flags {
  PP_FOR_READING = 1,
  PP_FOR_WRITING = 2,
  PP_IS_NAMELESS = 4,  // It was made with O_TMPFILE.
  PP_PATH_IS_CUT = 8,
};

// Followed by its paths. A path is a list of pieces, innermost first, that each end in a zero. An
// empty piece ends the list. An open has no path if one was recently sent with the same `name`.
struct pp_file_use {
  __u32 kind;  // PP_FILE_USE.
  __u16 action;
  __u16 flags;
  __u64 time;
  __u64 process;
  __u64 name;  // A hash that stands for the path. BPF remembers one in each of PP_NAME_SLOTS.
  __u64 inode;
  __u64 change_time;  // CLOCK_REALTIME.
  __u64 size;
  __u32 device;
  __u32 generation;
};
PP_ASSERT_SIZE(pp_file_use, 64);

// What a thread is blocked on. When all the threads of a process are blocked, the one that comes
// last in this list says what the process waits for, as the others are probably idle helpers.
enum pp_blocker {
  PP_ON_OTHER,
  PP_ON_CLIENTS,  // A listening socket.
  PP_ON_SLEEP,
  PP_ON_PIPE,
  PP_ON_NETWORK,
  PP_ON_CHILDREN,
  PP_ON_LOCK,
  PP_ON_DISK,
  PP_BLOCKERS,
};

// No thread of a process could run from `start` to `end`.
struct pp_wait {
  __u32 kind;  // PP_WAIT.
  __u32 blocker;
  __u64 time;
  __u64 process;
  __u64 start;
  __u64 end;
};
PP_ASSERT_SIZE(pp_wait, 40);

// PP_EXIT, PP_RELEASE, PP_PROGRESS and PP_THREAD_END. The last carries the thread's usage.
struct pp_end {
  struct pp_header header;
  struct pp_usage usage;
  struct pp_memory memory;
  __u64 blocked_ns;  // The time that the whole process was blocked on I/O.
  __u32 wait_status;
  __u8 oom_killed;
  __u8 has_lost_files;               // Some of its pp_file_use records found no room.
  __u16 cause;                       // PP_EXIT, PP_EXEC or PP_RELEASE.
  __u64 brief_wait_ns[PP_BLOCKERS];  // The process's waits that have no pp_wait record.
};
PP_ASSERT_SIZE(pp_end, 192);

enum pp_context {
  PP_IN_PROGRAM,
  PP_IN_EXEC,
  PP_IN_EXIT,
  PP_IN_KERNEL_THREAD,
};

enum pp_sample_flags {
  PP_STACK_DROPPED = 1,     // The ring had room for the registers only.
  PP_AFTER_BREAKPOINT = 2,  // In the kernel, and the byte before the instruction is a breakpoint.
};

// A frame record of the rbp chain that lies outside the copied stack.
struct pp_frame_link {
  __u64 address;
  __u64 next;
  __u64 return_address;
};
PP_ASSERT_SIZE(pp_frame_link, 24);

struct pp_window {
  __u64 address;
  __u64 bytes;
};

// Followed by the kernel frames, the cause items, the frame links, the stack bytes, the home bytes
// and the bytes of each segment.
struct pp_sample {
  struct pp_header header;
  struct pp_usage usage;
  __u64 rss_bytes;
  __u64 registers[PP_REGISTERS];
  __u64 stack_top;  // The stack pointer that the thread started with, or 0 if unknown.
  __u64 goroutine_stack_top;
  __u64 stack_address;
  __u64 home_address;  // The top of the thread's own stack, copied when it runs on another.
  __u32 stack_bytes;
  __u32 home_bytes;
  __u16 kernel_frames;
  __u16 frame_links;
  __u16 context;
  __u16 flags;
  __u32 cause_bytes;
  __u32 cause_reader;  // A pp_compiler_part.
  __u64 wait_ns;  // If not 0, no timer took this sample. It shows where the thread waited so long.
  __u32 blocker;
  __u32 unused;
  struct pp_window segments[PP_SEGMENTS];  // Further stacks that the callers may be on.
};
PP_ASSERT_SIZE(pp_sample, 216 + 8 * PP_REGISTERS);

// Asks userspace to open a file now, while the process that runs it is still there. The same ring
// carries a copy of each pp_command that may name a response file.
struct pp_sighting {
  __u32 kind;  // PP_SIGHTING.
  __u32 unused;
  struct pp_file file;
  __u64 map_start;  // 0 for the process's executable.
  __u64 map_end;
  __u32 tid;
  __u32 uid;
};
PP_ASSERT_SIZE(pp_sighting, 72);

enum pp_site_flags {
  PP_SITE_ENTRY = 1,  // The first instruction of a call that starts a span.
  PP_SITE_PROCESS_USAGE = 2,
  PP_SITE_GO = 4,
  PP_SITE_NAME_STRING = 8,
  PP_SITE_NAME_SLICE = 16,
};

enum pp_focus {
  PP_FOCUS_NONE,
  PP_FOCUS_ENTER_FRAME,
  PP_FOCUS_LEAVE_FRAME,
  PP_FOCUS_ENTER_SCOPE,
  PP_FOCUS_ENTER_OTHER_SCOPE,
  PP_FOCUS_LEAVE_SCOPE,
  PP_FOCUS_ENTER_GOROUTINE,
  PP_FOCUS_LEAVE_GOROUTINE,
  PP_FOCUS_ENTER_SEQUENCE,
  PP_FOCUS_LEAVE_SEQUENCE,
};

enum pp_allocator {
  PP_ALLOCATOR_NONE,
  PP_MALLOC,
  PP_CALLOC,
  PP_REALLOC,
  PP_MEMALIGN,
  PP_POSIX_MEMALIGN,
  PP_FREE,
  PP_GO_MALLOC,
  PP_GO_COLLECTED,
};

// One probed instruction. Its map key is the attach cookie times the page size, plus the
// instruction's offset within its page.
struct pp_site {
  __u64 hits;
  __u64 lost;
  __u32 id;
  __u8 flags;
  __u8 allocator;
  __u8 name_register;  // DWARF numbers.
  __u8 length_register;
  __u32 skip_bits;  // A hit is ignored if the skip register has one of these.
  __u16 skip_register;
  __u16 focus;
  __u32 file;         // The same for all sites of one version of one file.
  __u32 generation;   // Rises each time that the file's set of probes is replaced.
  __u64 return_slot;  // For an entry, as in ProbePlan.
};
PP_ASSERT_SIZE(pp_site, 48);

struct pp_marker {
  struct pp_header header;
  struct pp_usage thread;
  struct pp_usage process;  // Only with PP_SITE_PROCESS_USAGE.
  struct pp_memory memory;
  __u64 frame;  // The stack position. For Go, it is relative to the top of the goroutine's stack.
  __u64 return_address;
  __u64 gone_frame;  // Frames at or below this one have been left; 0 if none.
  __u64 goroutine;
  __u32 site;
  __u16 cpu_flags;          // Those that a conditional jump tests.
  __u16 is_on_other_stack;  // The thread is on a fiber's or a signal's stack.
  char name[PP_NAME_BYTES];
};
PP_ASSERT_SIZE(pp_marker, 304);

enum pp_probing_change {
  PP_ATTACHED,       // Before the process mapped the file, so no hit is missed.
  PP_ATTACHED_LATE,  // While it was already running the file.
  PP_DETACHED,       // The probes were removed, or could not be attached.
  PP_ALL_DETACHED,   // A gate has started or ended, so no process has any probes.
};

// Of the header, only the time, the process and the kind are set.
struct pp_probing {
  struct pp_header header;
  __u32 inode;  // The low half of the file's inode number.
  __u16 change;
  __u16 reason;  // For PP_DETACHED, a MissReason.
};
PP_ASSERT_SIZE(pp_probing, 40);

// A fork, exec or exit of a process that has probes. Only the gate reads these.
struct pp_lineage {
  __u32 kind;  // PP_FORK, PP_EXEC or PP_EXIT.
  __u32 pid;   // This and the parent are set only for a fork.
  __u64 process;
  __u64 parent;
};
PP_ASSERT_SIZE(pp_lineage, 24);

// The gate's question about a file and a thread, and the answer.
struct pp_inspection {
  __u32 file;  // One of the gate's descriptors.
  // The gate's descriptor of /proc/TID. Without one, only the file is inspected.
  __u32 thread_directory;

  __u64 lineage_lost;  // How many pp_lineage records have found no room so far.
  __u64 process;       // 0 if the thread has gone.
  // A parent with other threads, whose memory this thread shares until its exec; or else 0.
  __u64 vfork_parent;
  __u64 program_counter;  // In user space.
  __u32 pid;
  __u32 threads;
  __u32 is_being_written;  // Somebody has the file open for writing.
  __u32 is_in_exec;
  __u32 is_traced;
  __u32 is_in_target;
  // The thread or its vfork_parent has the file open. Set only if the thread is in the target.
  __u32 has_file_open;
  __u32 unused;
};
PP_ASSERT_SIZE(pp_inspection, 72);
