// Works out what the current thread is blocking on, from the system call that it is in and the
// types of the descriptors that it gave to that call.
#pragma once

#include "bpf/system_calls.bpf.h"
#include "descriptors.bpf.h"
#include "scheduling.bpf.h"

#define TASK_STOPPED_OR_TRACED 0xc
#define F_SETLKW 7
#define F_OFD_SETLKW 38

// How many of the descriptors that a thread waits on at once are looked at.
#define MAX_POLLED 16
#define MAX_SELECTED 64  // Those with a number below this.
#define EPOLL_TREE_DEPTH 4

#define BLOCKER_BIT(blocker) (1U << (blocker))

static __always_inline __u32 blocker_of_socket(struct sock* socket) {
  if (KERNEL_READ(socket, __sk_common.skc_state) == TCP_LISTEN) {
    return PP_ON_CLIENTS;
  }
  __u32 family = KERNEL_READ(socket, __sk_common.skc_family);
  if (family == AF_UNIX) {
    // Neither end of a socket pair has an address, and such a pair is used like a pipe.
    struct unix_sock* own = (void*)socket;
    struct unix_sock* peer = (void*)KERNEL_READ(own, peer);
    bool is_pair = KERNEL_READ(own, addr) == NULL && KERNEL_READ(peer, addr) == NULL;
    return is_pair ? PP_ON_PIPE : PP_ON_NETWORK;
  }
  return family == AF_INET || family == AF_INET6 ? PP_ON_NETWORK : PP_ON_OTHER;
}

__noinline __u32 blocker_of_file(__u64 file_address) {
  struct file* file = (void*)file_address;
  switch (type_of(file)) {
    case S_IFSOCK:
      return blocker_of_socket(socket_of(file));
    case S_IFIFO:
      return PP_ON_PIPE;
    case S_IFREG:
    case S_IFBLK:
      // An eventfd or a timerfd may call itself a regular file, but it has no name on any disk.
      return KERNEL_READ(file, f_inode, i_sb, s_magic) == ANONYMOUS_INODE_MAGIC ? PP_ON_OTHER
                                                                                : PP_ON_DISK;
    default:
      return PP_ON_OTHER;
  }
}

__noinline __u32 blocker_of_descriptor(__u32 descriptor) {
  return blocker_of_file((__u64)file_of(bpf_get_current_task_btf(), descriptor));
}

struct descriptor_set {
  __u64 source;    // An array of `struct pollfd`, a mask of descriptors, or an epoll's tree.
  __u32 blockers;  // A bit for each kind that has been found.
};

static long add_polled(__u32 index, struct descriptor_set* set) {
  struct pollfd entry = {.fd = -1};
  long failure = bpf_probe_read_user(&entry, sizeof(entry), (struct pollfd*)set->source + index);
  set->blockers |= BLOCKER_BIT(blocker_of_descriptor(failure != 0 ? -1 : entry.fd));
  return 0;
}

static long add_selected(__u32 descriptor, struct descriptor_set* set) {
  __u64 rest = set->source >> descriptor;
  if ((rest & 1) != 0) {
    set->blockers |= BLOCKER_BIT(blocker_of_descriptor(descriptor));
  }
  return rest == 0;
}

// Looks at one node of an epoll's tree. The bits of `position` spell the way to it from the root.
// Event loops watch a pipe to themselves, to be woken through. Its other end is the next
// descriptor.
__noinline __u32 blocker_of_epoll_item(__u64 root, __u32 position) {
  struct rb_node* node = (void*)root;
  for (int depth = 1; depth < EPOLL_TREE_DEPTH && position > 1 && node != NULL; depth++) {
    node = (position & 1) != 0 ? KERNEL_READ(node, rb_right) : KERNEL_READ(node, rb_left);
    position >>= 1;
  }
  if (node == NULL) {
    return PP_ON_OTHER;
  }
  struct epitem* item = (void*)node - bpf_core_field_offset(struct epitem, rbn);
  struct file* file = KERNEL_READ(item, ffd.file);
  __u32 blocker = blocker_of_file((__u64)file);
  if (blocker != PP_ON_PIPE) {
    return blocker;
  }
  struct file* next = file_of(bpf_get_current_task_btf(), (__u32)KERNEL_READ(item, ffd.fd) + 1);
  return KERNEL_READ(next, f_inode) == KERNEL_READ(file, f_inode) ? PP_ON_OTHER : PP_ON_PIPE;
}

static long add_epolled(__u32 index, struct descriptor_set* set) {
  set->blockers |= BLOCKER_BIT(blocker_of_epoll_item(set->source, index + 1));
  return 0;
}

static __always_inline __u32 blocker_of_set(const struct descriptor_set* set, bool is_sleep) {
  if ((set->blockers & BLOCKER_BIT(PP_ON_NETWORK)) != 0) {
    return PP_ON_NETWORK;
  }
  if ((set->blockers & BLOCKER_BIT(PP_ON_PIPE)) != 0) {
    return PP_ON_PIPE;
  }
  if ((set->blockers & BLOCKER_BIT(PP_ON_CLIENTS)) != 0) {
    return PP_ON_CLIENTS;
  }
  return is_sleep ? PP_ON_SLEEP : PP_ON_OTHER;
}

__noinline __u32 blocker_of_poll(__u64 entries, __u32 count) {
  struct descriptor_set set = {.source = entries};
  bpf_loop(count < MAX_POLLED ? count : MAX_POLLED, add_polled, &set, 0);
  return blocker_of_set(&set, count == 0);
}

__noinline __u32 blocker_of_select(__u32 count, __u64 readable, __u64 writable) {
  __u64 masks[2] = {};
  bpf_probe_read_user(&masks[0], sizeof(__u64), (void*)readable);
  bpf_probe_read_user(&masks[1], sizeof(__u64), (void*)writable);
  struct descriptor_set set = {.source = masks[0] | masks[1]};
  bpf_loop(count < MAX_SELECTED ? count : MAX_SELECTED, add_selected, &set, 0);
  return blocker_of_set(&set, count == 0);
}

// An event loop that has a timeout and watches no socket or pipe is waiting for a timer.
__noinline __u32 blocker_of_epoll(__u32 descriptor, __u32 has_timeout) {
  struct file* file = file_of(bpf_get_current_task_btf(), descriptor);
  struct eventpoll* epoll = KERNEL_READ(file, private_data);
  struct descriptor_set set = {.source = (__u64)KERNEL_READ(epoll, rbr.rb_root.rb_node)};
  bpf_loop((1 << EPOLL_TREE_DEPTH) - 1, add_epolled, &set, 0);
  return blocker_of_set(&set, has_timeout != 0);
}

static __always_inline __u32 blocker_of_call(const struct pt_regs* regs) {
  switch (CALL_NUMBER(regs)) {
    case CALL_READ:
    case CALL_WRITE:
    case CALL_PREAD:
    case CALL_PWRITE:
    case CALL_READV:
    case CALL_WRITEV:
    case CALL_SENDFILE:
    case CALL_SENDTO:
    case CALL_RECVFROM:
    case CALL_SENDMSG:
    case CALL_RECVMSG:
    case CALL_FSYNC:
    case CALL_FDATASYNC:
    case CALL_SPLICE:
    case CALL_RECVMMSG:
    case CALL_SENDMMSG:
      return blocker_of_descriptor(CALL_ARGUMENT_1(regs));
    case CALL_CONNECT:
      return PP_ON_NETWORK;
    case CALL_ACCEPT:
    case CALL_ACCEPT4:
      return PP_ON_CLIENTS;
    case CALL_POLL:
    case CALL_PPOLL:
      return blocker_of_poll(CALL_ARGUMENT_1(regs), CALL_ARGUMENT_2(regs));
    case CALL_SELECT:
    case CALL_PSELECT:
      return blocker_of_select(CALL_ARGUMENT_1(regs), CALL_ARGUMENT_2(regs), CALL_ARGUMENT_3(regs));
    case CALL_EPOLL_WAIT:
    case CALL_EPOLL_PWAIT:
      return blocker_of_epoll(CALL_ARGUMENT_1(regs), (int)CALL_ARGUMENT_4(regs) > 0);
    case CALL_EPOLL_PWAIT2:
      return blocker_of_epoll(CALL_ARGUMENT_1(regs), CALL_ARGUMENT_4(regs) != 0);
    case CALL_NANOSLEEP:
    case CALL_CLOCK_NANOSLEEP:
      return PP_ON_SLEEP;
    case CALL_CLONE:
    case CALL_CLONE3:
    case CALL_VFORK:
    case CALL_WAIT4:
    case CALL_WAITID:
      return PP_ON_CHILDREN;
    case CALL_FLOCK:
    case CALL_SEMOP:
    case CALL_SEMTIMEDOP:
      return PP_ON_LOCK;
    case CALL_FCNTL: {
      int command = (int)CALL_ARGUMENT_2(regs);
      return command == F_SETLKW || command == F_OFD_SETLKW ? PP_ON_LOCK : PP_ON_OTHER;
    }
    default:
      // That includes futexes. A lock, an idle thread pool and a join all look alike there.
      return PP_ON_OTHER;
  }
}

static __always_inline bool is_in_call(struct task_struct* task) {
  const struct pt_regs* regs = (void*)bpf_task_pt_regs(task);
  return (int)CALL_NUMBER(regs) != CALL_NONE;
}

__noinline __u32 find_blocker(void) {
  struct task_struct* task = bpf_get_current_task_btf();
  const struct pt_regs* regs = (void*)bpf_task_pt_regs(task);
  if (BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait)) {
    return PP_ON_DISK;
  }
  if ((task->__state & TASK_STOPPED_OR_TRACED) != 0 || is_32_bit(regs)) {
    return PP_ON_OTHER;
  }
  // A thread sleeps uninterruptibly on any of the kernel's own locks. The holder of a file system's
  // lock is usually waiting for the disk. That of a lock in `unshare` or `exit` is not.
  if (task->__state == TASK_UNINTERRUPTIBLE && is_file_system_call(CALL_NUMBER(regs))) {
    return PP_ON_DISK;
  }
  return blocker_of_call(regs);
}
