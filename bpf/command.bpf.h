// Reports a new program's arguments and working directory, which say what a build step makes.
#pragma once

#include "descriptors.bpf.h"
#include "files.bpf.h"

#define MAX_COMPONENT_BYTES 256
#define MAX_COMPONENTS 128
#define SCANNED_WORDS 8
#define BUILD_VARIABLE_BYTES 512
#define MAX_COMMAND_BYTES (PP_DIRECTORY_BYTES + PP_ARGUMENT_BYTES + 4 * BUILD_VARIABLE_BYTES)
#define MAX_VARIABLE_READS 4096
#define EACH_BYTE 0x0101010101010101ULL

// The loops keep their state in this map, whose values the verifier does not track.
struct command_scratch {
  struct pp_command command;
  char text[MAX_COMMAND_BYTES + BUILD_VARIABLE_BYTES];
  __u64 dentry;
  __u64 mount;
  __u64 root_dentry;
  __u64 root_mount;
  __u64 has_at_sign;
  __u64 variable;  // The address of the next part of the environment to read.
  __u64 environment_end;
  __u64 is_within_variable;
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct command_scratch);
} command_space SEC(".maps");

static __always_inline struct command_scratch* find_command_scratch(void) {
  __u32 zero = 0;
  return bpf_map_lookup_elem(&command_space, &zero);
}

// Goes up one directory, or one mount. At the root it clears the dentry.
static long add_component(void) {
  struct command_scratch* scratch = find_command_scratch();
  if (scratch == NULL) {
    return 1;
  }
  struct dentry* dentry = (void*)scratch->dentry;
  struct mount* mount = (void*)scratch->mount;
  if (scratch->dentry == scratch->root_dentry && scratch->mount == scratch->root_mount) {
    scratch->dentry = 0;
    return 1;
  }
  if (dentry == KERNEL_READ(mount, mnt.mnt_root)) {
    scratch->dentry = (__u64)KERNEL_READ(mount, mnt_mountpoint);
    scratch->mount = (__u64)KERNEL_READ(mount, mnt_parent);
    return 0;
  }
  __u64 at = scratch->command.directory_bytes;
  barrier_var(at);
  if (at > PP_DIRECTORY_BYTES - MAX_COMPONENT_BYTES) {
    return 1;
  }
  long bytes = bpf_probe_read_kernel_str(scratch->text + at, MAX_COMPONENT_BYTES,
                                         KERNEL_READ(dentry, d_name.name));
  if (bytes <= 0) {
    return 1;
  }
  scratch->command.directory_bytes = at + bytes;
  scratch->dentry = (__u64)KERNEL_READ(dentry, d_parent);
  return 0;
}

// Looks for '@', which may start a response file's name. Stale bytes past the end can only cause a
// harmless false positive.
static long look_for_at_sign(__u32 index) {
  struct command_scratch* scratch = find_command_scratch();
  __u64 at = (__u64)index * SCANNED_WORDS * sizeof(__u64);
  barrier_var(at);
  if (scratch == NULL || at > PP_DIRECTORY_BYTES + PP_ARGUMENT_BYTES) {
    return 1;
  }
  const __u64* words = (void*)(scratch->text + at);
#pragma unroll
  for (int each = 0; each < SCANNED_WORDS; each++) {
    __u64 others = words[each] ^ (EACH_BYTE * '@');
    scratch->has_at_sign |= (others - EACH_BYTE) & ~others & (EACH_BYTE << 7);
  }
  return 0;
}

#define STARTS_WITH(text, prefix) starts_with(text, prefix, sizeof(prefix) - 1)

static __always_inline bool starts_with(const char* text, const char* prefix, const int length) {
  __u8 difference = 0;
#pragma unroll
  for (int at = 0; at < length; at++) {
    difference |= text[at] ^ prefix[at];
    barrier_var(difference);
  }
  return difference == 0;
}

// Reads the next variable to the end of the record, and keeps it there if it is one of those that
// tell a build tool how many jobs to run. A long variable takes several reads, and is cut.
static long add_build_variable(void) {
  struct command_scratch* scratch = find_command_scratch();
  if (scratch == NULL || scratch->variable >= scratch->environment_end) {
    return 1;
  }
  struct pp_command* command = &scratch->command;
  __u64 at = (__u64)command->directory_bytes + command->argument_bytes + command->variable_bytes;
  barrier_var(at);
  if (at > MAX_COMMAND_BYTES - BUILD_VARIABLE_BYTES) {
    return 1;
  }
  char* text = scratch->text + at;
  long bytes = bpf_probe_read_user_str(text, BUILD_VARIABLE_BYTES, (void*)scratch->variable);
  if (bytes <= 0) {
    return 1;
  }
  if (!scratch->is_within_variable && (text[0] == 'M' || text[0] == 'C' || text[0] == 'G') &&
      (STARTS_WITH(text, "MAKEFLAGS=") || STARTS_WITH(text, "CARGO_BUILD_JOBS=") ||
       STARTS_WITH(text, "CTEST_PARALLEL_LEVEL=") || STARTS_WITH(text, "GOFLAGS=") ||
       STARTS_WITH(text, "GOMAXPROCS="))) {
    command->variable_bytes += bytes;
  }
  scratch->is_within_variable = bytes == BUILD_VARIABLE_BYTES;
  scratch->variable += bytes - scratch->is_within_variable;
  return 0;
}

static __always_inline void read_build_variables(struct command_scratch* scratch,
                                                 struct task_struct* task) {
  scratch->command.variable_bytes = 0;
  scratch->variable = KERNEL_READ(task, mm, env_start);
  scratch->environment_end = KERNEL_READ(task, mm, env_end);
  scratch->is_within_variable = 0;
  bpf_loop(MAX_VARIABLE_READS, add_build_variable, NULL, 0);
}

static __always_inline void read_directory(struct command_scratch* scratch,
                                           struct task_struct* task) {
  struct fs_struct* fs = KERNEL_READ(task, fs);
  scratch->dentry = (__u64)KERNEL_READ(fs, pwd.dentry);
  scratch->mount = mount_of(KERNEL_READ(fs, pwd.mnt));
  scratch->root_dentry = (__u64)KERNEL_READ(fs, root.dentry);
  scratch->root_mount = mount_of(KERNEL_READ(fs, root.mnt));
  scratch->command.directory_bytes = 0;
  bpf_loop(MAX_COMPONENTS, add_component, NULL, 0);
  scratch->command.has_directory = scratch->dentry == 0;
}

static __always_inline bool is_output_captured(void) {
  const int standard_output = 1;
  struct task_struct* task = bpf_get_current_task_btf();
  struct file* output = file_of(task, standard_output);
  return type_of(output) == S_IFIFO && output != file_of(task->real_parent, standard_output);
}

__noinline int emit_command(void) {
  struct task_struct* task = (void*)bpf_get_current_task();
  struct thread_state* thread = find_thread(task);
  struct command_scratch* scratch = find_command_scratch();
  if (thread == NULL || scratch == NULL) {
    return 0;
  }
  struct pp_command* command = &scratch->command;
  fill_header(&command->header, thread, PP_COMMAND);
  command->root = root_key(task);
  command->uid = KERNEL_READ(task, cred, fsuid.val);
  command->gid = KERNEL_READ(task, cred, fsgid.val);
  bpf_probe_read_kernel(command->cpus, sizeof(command->cpus), KERNEL_READ(task, cpus_ptr));
  command->is_output_captured = is_output_captured();
  read_directory(scratch, task);

  __u64 start = KERNEL_READ(task, mm, arg_start);
  __u64 end = KERNEL_READ(task, mm, arg_end);
  __u64 at = command->directory_bytes;
  __u64 bytes = end - start;
  command->is_cut = bytes > PP_ARGUMENT_BYTES;
  if (bytes > PP_ARGUMENT_BYTES) {
    bytes = PP_ARGUMENT_BYTES;
  }
  barrier_var(at);
  barrier_var(bytes);
  if (at > PP_DIRECTORY_BYTES || bytes > PP_ARGUMENT_BYTES) {
    return 0;
  }
  bpf_probe_read_user(scratch->text + at, bytes, (void*)start);
  if (command->is_cut) {
    bpf_probe_read_user(scratch->text + at + PP_ARGUMENT_BYTES - PP_ARGUMENT_TAIL_BYTES,
                        PP_ARGUMENT_TAIL_BYTES, (void*)end - PP_ARGUMENT_TAIL_BYTES);
  }
  command->argument_bytes = bytes;
  read_build_variables(scratch, task);
  __u64 size = sizeof(*command) + at + bytes + command->variable_bytes;
  barrier_var(size);
  if (size > sizeof(*command) + MAX_COMMAND_BYTES) {
    return 0;
  }
  if (bpf_ringbuf_output(&events, scratch, size, event_wakeup_flag()) != 0) {
    __sync_fetch_and_add(&counters.events_lost, 1);
  }
  // A response file is deleted as soon as its step ends, so it is opened at once.
  scratch->has_at_sign = 0;
  bpf_loop((at + bytes) / (SCANNED_WORDS * sizeof(__u64)) + 1, look_for_at_sign, NULL, 0);
  if (scratch->has_at_sign != 0) {
    bpf_ringbuf_output(&sightings, scratch, size, BPF_RB_FORCE_WAKEUP);
  }
  return 0;
}
