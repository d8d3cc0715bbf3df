// Reports a new program's arguments and working directory, which say what a build step makes.
#pragma once

#include "files.bpf.h"

#define MAX_COMPONENT_BYTES 256
#define MAX_COMPONENTS 128
#define SCANNED_WORDS 8
#define EACH_BYTE 0x0101010101010101ULL

// The loops keep their state in this map, whose values the verifier does not track.
struct command_scratch {
  struct pp_command command;
  char text[PP_DIRECTORY_BYTES + PP_ARGUMENT_BYTES + SCANNED_WORDS * sizeof(__u64)];
  __u64 dentry;
  __u64 mount;
  __u64 root_dentry;
  __u64 root_mount;
  __u64 has_at_sign;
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

static __always_inline __u64 mount_of(struct vfsmount* mounted) {
  return (__u64)mounted - bpf_core_field_offset(struct mount, mnt);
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
  __u64 size = sizeof(*command) + at + bytes;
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
