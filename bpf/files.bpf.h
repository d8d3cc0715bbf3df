// Identifies files, and tells userspace at once about those it has not seen lately.
#pragma once

#include "state.bpf.h"

// Userspace closes idle files, so a file that stays in use is announced again this often. For a
// file that it means to keep open, userspace postpones that by setting its last sighting in the
// future.
#define SIGHTING_INTERVAL_NS 1000000000ULL

// The change time was renamed in Linux 6.6 (13bc24457850) and split in 6.11 (3aa63a569c64).
struct inode___renamed {
  struct timespec64 __i_ctime;
} __attribute__((preserve_access_index));

struct inode___split {
  time64_t i_ctime_sec;
  u32 i_ctime_nsec;
} __attribute__((preserve_access_index));

// For functions with a constant `is_typed`, which says that the verifier knows the pointer's type
// and so allows plain loads through it.
#define READ_FIELD(pointer, field) (is_typed ? (pointer)->field : KERNEL_READ(pointer, field))

static __always_inline __u64 read_change_time(struct inode* inode, const bool is_typed) {
  const __u64 second = 1000000000;
  // From Linux 6.13, the top bit of the nanoseconds is a flag that the timestamp has been queried.
  const __u32 nanosecond_mask = 0x3fffffff;
  struct inode___renamed* renamed = (void*)inode;
  struct inode___split* split = (void*)inode;
  if (bpf_core_field_exists(split->i_ctime_sec)) {
    return READ_FIELD(split, i_ctime_sec) * second +
           (READ_FIELD(split, i_ctime_nsec) & nanosecond_mask);
  }
  if (bpf_core_field_exists(renamed->__i_ctime)) {
    return READ_FIELD(renamed, __i_ctime.tv_sec) * second + READ_FIELD(renamed, __i_ctime.tv_nsec);
  }
  return READ_FIELD(inode, i_ctime.tv_sec) * second + READ_FIELD(inode, i_ctime.tv_nsec);
}

static __always_inline __u64 change_time(struct inode* inode) {
  return read_change_time(inode, false);
}

static __always_inline __u64 mount_of(struct vfsmount* mounted) {
  return (__u64)mounted - bpf_core_field_offset(struct mount, mnt);
}

// Processes with the same key resolve paths alike: their root is one directory of one mount.
static __always_inline __u64 root_key(struct task_struct* task) {
  struct fs_struct* fs = KERNEL_READ(task, fs);
  struct mount* mount = (void*)KERNEL_READ(fs, root.mnt) - bpf_core_field_offset(struct mount, mnt);
  return (__u64)KERNEL_READ(mount, mnt_id) << 32 |
         (__u32)KERNEL_READ(fs, root.dentry, d_inode, i_ino);
}

static __always_inline void identify_file(struct pp_file* out, struct task_struct* task,
                                          struct file* file) {
  struct inode* inode = KERNEL_READ(file, f_inode);
  out->root = root_key(task);
  out->inode = KERNEL_READ(inode, i_ino);
  out->change_time = change_time(inode);
  out->size = KERNEL_READ(inode, i_size);
  out->device = KERNEL_READ(inode, i_sb, s_dev);
  out->generation = KERNEL_READ(inode, i_generation);
}

static __always_inline void announce_file(struct pp_sighting* sighting) {
  __u64 now = bpf_ktime_get_ns();
  sighting->uid = (__u32)bpf_get_current_uid_gid();
  __u64* last = bpf_map_lookup_elem(&seen_files, &sighting->file);
  if (last != NULL && now < *last + SIGHTING_INTERVAL_NS) {
    return;
  }
  // A sighting that finds no room is not a loss: the file is opened when a sample needs it.
  if (bpf_ringbuf_output(&sightings, sighting, sizeof(*sighting), BPF_RB_FORCE_WAKEUP) == 0) {
    bpf_map_update_elem(&seen_files, &sighting->file, &now, BPF_ANY);
  }
}
