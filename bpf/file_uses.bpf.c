// Reports the regular files that the target opens, executes, renames, links and deletes, and the
// local servers that it connects to. userspace/graph turns these into the build's graph.
//
// Many kernels have neither fentry nor kprobes, so this runs on the tracepoint at the end of every
// system call on the host. It must therefore be quick in three cases:
//   - Most calls are of no interest, and cost a few comparisons.
//   - An open is read with plain loads, and not with helpers, which cost ten times as much.
//   - A path is worked out and sent only the first time that its file is opened.
//
// Reads, writes and closes are not watched. When a file was complete follows from the change time
// that its reader finds at its own open.
#include "bpf/system_calls.bpf.h"
#include "descriptors.bpf.h"
#include "ownership.bpf.h"
#include "tracking.bpf.h"

#define AT_FDCWD (-100)
#define AT_REMOVEDIR 0x200
#define RENAME_EXCHANGE 2
#define EINPROGRESS 115
#define FMODE_READ 0x1
#define FMODE_WRITE 0x2
#define O_NAMELESS 020000000  // The bit that O_TMPFILE adds to O_DIRECTORY.

#define INHERITED_DESCRIPTORS 10  // Those that a POSIX shell can redirect.
#define REPEAT_SLOTS 8192
#define MAX_PIECE_BYTES 4096
#define MAX_PIECES 128
#define MAX_TEXT_BYTES 8192

// The record being built. The loops keep their state here, where the verifier does not track it.
struct use_scratch {
  struct pp_file_use use;
  char text[MAX_TEXT_BYTES + MAX_PIECE_BYTES];
  __u64 text_bytes;
  __u64 dentry;
  __u64 mount;
  __u64 root_dentry;
  __u64 root_mount;
};

// Each of the two programs has its own scratch space, as one may preempt the other.
enum use_space { SPACE_OF_CALLS, SPACE_OF_EXECS, USE_SPACES };

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, USE_SPACES);
  __type(key, __u32);
  __type(value, struct use_scratch);
} use_spaces SEC(".maps");

// These two are caches in which a key has one possible slot, and evicts whatever is there. That is
// much quicker than a hash map. An eviction only causes a record or a path to be sent again.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, PP_NAME_SLOTS);
  __type(key, __u32);
  __type(value, __u64);
} sent_names SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, REPEAT_SLOTS);
  __type(key, __u32);
  __type(value, __u64);
} sent_reads SEC(".maps");

static __always_inline struct use_scratch* find_use_scratch(__u32 space) {
  return bpf_map_lookup_elem(&use_spaces, &space);
}

static __always_inline __u64 mix(__u64 hash, __u64 value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
  return hash ^ (hash >> 32);
}

// Appends a string and its zero to the text. Returns false if it is empty or does not fit.
static __always_inline bool add_piece(struct use_scratch* scratch, const void* from, bool is_user) {
  __u64 at = scratch->text_bytes;
  barrier_var(at);
  if (at >= MAX_TEXT_BYTES) {
    return false;
  }
  long bytes = is_user ? bpf_probe_read_user_str(scratch->text + at, MAX_PIECE_BYTES, from)
                       : bpf_probe_read_kernel_str(scratch->text + at, MAX_PIECE_BYTES, from);
  if (bytes <= 1) {
    return false;
  }
  scratch->text_bytes = at + bytes;
  return true;
}

// Goes up one directory, or one mount. At the root it clears the dentry.
static long add_parent(__u32 index, const __u32* space) {
  struct use_scratch* scratch = find_use_scratch(*space);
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
    struct mount* outer = KERNEL_READ(mount, mnt_parent);
    scratch->dentry = outer == mount ? 0 : (__u64)KERNEL_READ(mount, mnt_mountpoint);
    scratch->mount = (__u64)outer;
    return outer == mount;
  }
  struct dentry* parent = KERNEL_READ(dentry, d_parent);
  if (!add_piece(scratch, KERNEL_READ(dentry, d_name.name), false)) {
    return 1;
  }
  scratch->dentry = parent == dentry ? 0 : (__u64)parent;
  return parent == dentry;
}

// Appends the pieces of a `struct path`, which may be null, and the empty piece that ends a path.
__noinline int add_path(__u32 space, __u64 path_address) {
  struct use_scratch* scratch = find_use_scratch(space);
  if (scratch == NULL) {
    return 0;
  }
  struct path* path = (void*)path_address;
  if (path != NULL) {
    struct task_struct* task = (void*)bpf_get_current_task();
    struct fs_struct* fs = KERNEL_READ(task, fs);
    scratch->dentry = (__u64)KERNEL_READ(path, dentry);
    scratch->mount = mount_of(KERNEL_READ(path, mnt));
    scratch->root_dentry = (__u64)KERNEL_READ(fs, root.dentry);
    scratch->root_mount = mount_of(KERNEL_READ(fs, root.mnt));
    __u32 walked_space = space;
    bpf_loop(MAX_PIECES, add_parent, &walked_space, 0);
    scratch->use.flags |= scratch->dentry != 0 ? PP_PATH_IS_CUT : 0;
  }
  __u64 at = scratch->text_bytes;
  barrier_var(at);
  if (at < MAX_TEXT_BYTES) {
    scratch->text[at] = 0;
    scratch->text_bytes = at + 1;
  } else {
    scratch->use.flags |= PP_PATH_IS_CUT;
  }
  return 0;
}

static __always_inline __u64 path_of(__u64 file_address) {
  return file_address + bpf_core_field_offset(struct file, f_path);
}

// Appends a path that the program gave to a system call, with the directory that it is relative to.
__noinline int add_argument_path(int directory, __u64 text_address) {
  struct use_scratch* scratch = find_use_scratch(SPACE_OF_CALLS);
  if (scratch == NULL) {
    return 0;
  }
  struct task_struct* task = bpf_get_current_task_btf();
  char first = 0;
  bpf_probe_read_user(&first, 1, (void*)text_address);
  add_piece(scratch, (void*)text_address, true);
  __u64 base = 0;
  if (first != '/') {
    base = directory == AT_FDCWD
               ? (__u64)KERNEL_READ(task, fs) + bpf_core_field_offset(struct fs_struct, pwd)
               : path_of((__u64)file_of(task, (__u32)directory));
  }
  return add_path(SPACE_OF_CALLS, base);
}

// A wake-up costs the caller an interrupt, which is far more than the rest of an open. So userspace
// is woken only by the record that crosses each sixteenth of the ring, and not by all that follow
// it.
static __always_inline __u64 use_wakeup_flag(__u64 record_bytes) {
  const __u64 header_and_padding = 16;
  __u64 part = settings.file_ring_bytes / 16;
  __u64 offset = bpf_ringbuf_query(&file_uses, BPF_RB_PROD_POS) & (part - 1);
  return offset + record_bytes + header_and_padding > part ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

// Returns whether the ring had room. Userspace relies on the clock being read before the record
// takes its place in the ring.
__noinline int submit_use(__u32 space) {
  struct use_scratch* scratch = find_use_scratch(space);
  if (scratch == NULL) {
    return 0;
  }
  __u64 bytes = scratch->text_bytes;
  barrier_var(bytes);
  scratch->use.time = bpf_ktime_get_ns();
  if (bytes <= MAX_TEXT_BYTES &&
      bpf_ringbuf_output(&file_uses, scratch, sizeof(scratch->use) + bytes,
                         use_wakeup_flag(sizeof(scratch->use) + bytes)) == 0) {
    return 1;
  }
  __sync_fetch_and_add(&counters.file_uses_lost, 1);
  struct process_state* process = bpf_map_lookup_elem(&processes, &scratch->use.process);
  if (process != NULL) {
    process->has_lost_files = 1;
  }
  return 0;
}

static __always_inline struct use_scratch* begin_use(__u32 space, __u64 process, __u16 action) {
  struct use_scratch* scratch = find_use_scratch(space);
  if (scratch != NULL) {
    scratch->use = (struct pp_file_use){.kind = PP_FILE_USE, .action = action, .process = process};
    scratch->text_bytes = 0;
  }
  return scratch;
}

// The files of these file systems are the kernel's own, though they look like regular files.
static __always_inline bool is_pseudo_file_system(__u64 magic) {
  switch (magic) {
    case 0x9fa0:      // proc
    case 0x62656572:  // sysfs
    case 0x27e0eb:    // cgroup
    case 0x63677270:  // cgroup2
    case 0x64626720:  // debugfs
    case 0x74726163:  // tracefs
    case 0x73636673:  // securityfs
    case 0xf97cff8c:  // selinuxfs
    case 0xcafe4a11:  // bpf
    case 0x6e736673:  // nsfs
    case 0x50494446:  // pidfs
    case ANONYMOUS_INODE_MAGIC:
      return true;
    default:
      return false;
  }
}

// Describes an open file in `use`. Returns false if it is not a file that a build can depend on.
static __always_inline bool describe_file(struct pp_file_use* use, struct file* file,
                                          const bool is_typed) {
  struct inode* inode = READ_FIELD(file, f_inode);
  struct super_block* file_system = READ_FIELD(inode, i_sb);
  __u32 mode = READ_FIELD(file, f_mode);
  if ((READ_FIELD(inode, i_mode) & S_IFMT) != S_IFREG || (mode & (FMODE_READ | FMODE_WRITE)) == 0 ||
      is_pseudo_file_system(READ_FIELD(file_system, s_magic))) {
    return false;
  }
  _Static_assert(PP_FOR_READING == FMODE_READ && PP_FOR_WRITING == FMODE_WRITE, "");
  use->flags = (mode & (FMODE_READ | FMODE_WRITE)) |
               ((READ_FIELD(file, f_flags) & O_NAMELESS) != 0 ? PP_IS_NAMELESS : 0);
  use->inode = READ_FIELD(inode, i_ino);
  use->generation = READ_FIELD(inode, i_generation);
  use->device = READ_FIELD(file_system, s_dev);
  use->size = READ_FIELD(inode, i_size);
  use->change_time = read_change_time(inode, is_typed);
  // The name's hash covers its directory. A rename or a new file in reused memory changes the rest.
  struct dentry* dentry = READ_FIELD(file, f_path.dentry);
  // The verifier allows no arithmetic on a pointer until it has been through a map's memory.
  use->name = (__u64)READ_FIELD(file, f_path.mnt);
  __u64 place =
      mix(READ_FIELD(dentry, d_name.hash) + control.name_salt, *(volatile __u64*)&use->name);
  use->name = mix(mix(place, use->inode ^ (__u64)use->device << 32), use->change_time) | 1ULL << 63;
  return true;
}

// Sends the open that the scratch space describes, unless it only repeats a read.
__noinline int submit_open(__u32 space, __u64 descriptor) {
  struct use_scratch* scratch = find_use_scratch(space);
  if (scratch == NULL) {
    return 0;
  }
  __u64 name = scratch->use.name;
  __u64 read = mix(name + scratch->use.size, scratch->use.process);
  bool is_write = (scratch->use.flags & PP_FOR_WRITING) != 0;
  __u32 read_slot = read % REPEAT_SLOTS;
  __u32 name_slot = name % PP_NAME_SLOTS;
  __u64* sent_read = bpf_map_lookup_elem(&sent_reads, &read_slot);
  __u64* sent_name = bpf_map_lookup_elem(&sent_names, &name_slot);
  if (sent_read == NULL || sent_name == NULL || (!is_write && *sent_read == read)) {
    return 0;
  }
  bool has_path = is_write || *sent_name != name;
  if (has_path) {
    struct task_struct* task = bpf_get_current_task_btf();
    struct file* file = scratch->use.action == PP_EXECUTED ? KERNEL_READ(task, mm, exe_file)
                                                           : file_of(task, descriptor);
    add_path(space, path_of((__u64)file));
  }
  if (submit_use(space)) {
    *sent_read = is_write ? 0 : read;
    if (has_path) {
      *sent_name = name;
    }
  }
  return 0;
}

// For the files that cannot be reached with plain loads.
__noinline int report_any_file(__u32 space, __u64 file_address, __u64 descriptor) {
  struct use_scratch* scratch = find_use_scratch(space);
  if (scratch != NULL && file_address != 0 &&
      describe_file(&scratch->use, (void*)file_address, false)) {
    submit_open(space, descriptor);
  }
  return 0;
}

// The verifier cannot follow the table of descriptors, which is an array of any length. But until a
// process has over 64 of them, the table is a fixed array, whose elements it can follow if the
// index is a constant. Nearly every open returns one of the first few.
static __always_inline bool find_typed_file(struct task_struct* task, __u64 descriptor,
                                            struct file** file) {
  struct files_struct* files = task->files;
  if (files->fdt->max_fds != sizeof(files->fd_array) / sizeof(void*)) {
    return false;
  }
#define TRY_DESCRIPTOR(number)       \
  if (descriptor == (number)) {      \
    *file = files->fd_array[number]; \
    barrier_var(*file);              \
    return true;                     \
  }
  TRY_DESCRIPTOR(3)
  TRY_DESCRIPTOR(4)
  TRY_DESCRIPTOR(5)
  TRY_DESCRIPTOR(6)
  TRY_DESCRIPTOR(7)
  TRY_DESCRIPTOR(8)
  return false;
}

static __always_inline void report_open(struct task_struct* task, struct use_scratch* scratch,
                                        __u64 descriptor) {
  struct file* file = NULL;
  if (!find_typed_file(task, descriptor, &file)) {
    report_any_file(SPACE_OF_CALLS, (__u64)file_of(task, descriptor), descriptor);
  } else if (describe_file(&scratch->use, file, true)) {
    submit_open(SPACE_OF_CALLS, descriptor);
  }
}

static __always_inline bool is_loopback(struct sock* socket, __u32 family) {
  // An IPv6 socket that is connected to a mapped IPv4 address has that address too. Any other IPv6
  // socket has the placeholder 127.0.0.6.
  if ((KERNEL_READ(socket, __sk_common.skc_daddr) & 0xff) == 127 &&
      (family == AF_INET || KERNEL_READ(socket, __sk_common.skc_daddr) != 0x0600007f)) {
    return true;
  }
  __u64 address[2] = {};
  if (family == AF_INET6 && bpf_core_field_exists(socket->__sk_common.skc_v6_daddr)) {
    bpf_core_read(address, sizeof(address), &socket->__sk_common.skc_v6_daddr);
  }
  return address[0] == 0 && address[1] == 1ULL << 56;
}

// Reports a stream socket's connection, if the server is on this host.
__noinline int report_connection(__u64 descriptor, __u64 socket_address) {
  struct use_scratch* scratch = find_use_scratch(SPACE_OF_CALLS);
  struct sock* socket = socket_of(file_of(bpf_get_current_task_btf(), (__u32)descriptor));
  if (scratch == NULL || KERNEL_READ(socket, sk_type) != SOCK_STREAM) {
    return 0;
  }
  __u32 family = KERNEL_READ(socket, __sk_common.skc_family);
  scratch->use.action = PP_CONNECTED;
  if (family == AF_UNIX) {
    scratch->use.device = visible_number((__u64)KERNEL_READ(socket, sk_peer_pid));
    add_piece(scratch, (void*)socket_address + offsetof(struct sockaddr_un, sun_path), true);
    add_path(SPACE_OF_CALLS, 0);
  } else if ((family == AF_INET || family == AF_INET6) && is_loopback(socket, family)) {
    scratch->use.generation = __builtin_bswap16(KERNEL_READ(socket, __sk_common.skc_dport));
  } else {
    return 0;
  }
  return submit_use(SPACE_OF_CALLS);
}

// Reports a rename, a link or a deletion.
static __always_inline void report_name_change(struct use_scratch* scratch,
                                               const struct pt_regs* regs, __u64 call) {
  bool has_directories = call != CALL_RENAME && call != CALL_LINK && call != CALL_UNLINK;
  __u64 first = CALL_ARGUMENT_1(regs);
  __u64 second = CALL_ARGUMENT_2(regs);
  __u64 third = CALL_ARGUMENT_3(regs);
  __u64 fourth = CALL_ARGUMENT_4(regs);
  if (call == CALL_UNLINKAT && (third & AT_REMOVEDIR) != 0) {
    return;
  }
  add_argument_path(has_directories ? (int)first : AT_FDCWD, has_directories ? second : first);
  if (call == CALL_UNLINK || call == CALL_UNLINKAT) {
    scratch->use.action = PP_DELETED;
  } else {
    // After an exchange both names still exist, as after a link.
    bool keeps_name = call == CALL_LINK || call == CALL_LINKAT ||
                      (call == CALL_RENAMEAT2 && (CALL_ARGUMENT_5(regs) & RENAME_EXCHANGE) != 0);
    scratch->use.action = keeps_name ? PP_LINKED : PP_RENAMED;
    add_argument_path(has_directories ? (int)third : AT_FDCWD, has_directories ? fourth : second);
  }
  submit_use(SPACE_OF_CALLS);
}

enum call_group { IGNORED_CALL, OPENING_CALL, NAMING_CALL, CONNECTING_CALL, IO_URING_CALL };

static __always_inline enum call_group group_of(__u64 call) {
  switch (call) {
    case CALL_OPEN:
    case CALL_CREAT:
    case CALL_OPENAT:
    case CALL_OPENAT2:
      return OPENING_CALL;
    case CALL_RENAME:
    case CALL_LINK:
    case CALL_UNLINK:
    case CALL_UNLINKAT:
    case CALL_RENAMEAT:
    case CALL_LINKAT:
    case CALL_RENAMEAT2:
      return NAMING_CALL;
    case CALL_CONNECT:
      return CONNECTING_CALL;
    case CALL_IO_URING_SETUP:
      return IO_URING_CALL;
    default:
      return IGNORED_CALL;
  }
}

// Whether the new io_uring's requests will be taken by a kernel thread, which is not followed.
static __always_inline bool is_polled_by_kernel(__u64 parameters) {
  const __u64 flags_offset = 8, setup_sqpoll = 2;
  return (user_word(parameters + flags_offset) & setup_sqpoll) != 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(on_call_end, struct pt_regs* regs, long result) {
  __u64 call = CALL_NUMBER(regs);
  enum call_group group = group_of(call);
  if (group == IGNORED_CALL || (result < 0 && (call != CALL_CONNECT || result != -EINPROGRESS)) ||
      is_32_bit(regs)) {
    return 0;
  }
  struct task_struct* task = bpf_get_current_task_btf();
  struct thread_state* thread = find_thread(task);
  struct use_scratch* scratch =
      thread != NULL ? begin_use(SPACE_OF_CALLS, thread->process, PP_OPENED) : NULL;
  if (scratch == NULL) {
    return 0;
  }
  if (group == OPENING_CALL) {
    report_open(task, scratch, result);
  } else if (group == NAMING_CALL) {
    report_name_change(scratch, regs, call);
  } else if (group == CONNECTING_CALL) {
    report_connection(CALL_ARGUMENT_1(regs), CALL_ARGUMENT_2(regs));
  } else if (is_polled_by_kernel(CALL_ARGUMENT_2(regs))) {
    scratch->use.action = PP_MADE_IO_URING;
    submit_use(SPACE_OF_CALLS);
  }
  return 0;
}

// Many programs use an io_uring for other things than files, as CMake does through libuv.
// The tracepoint is named io_uring_submit_sqe on older kernels.
SEC("tp_btf/io_uring_submit_req")
int BPF_PROG(on_io_uring_request, struct io_kiocb* request) {
  __u8 operation = KERNEL_READ(request, opcode);
  if (operation != IORING_OP_OPENAT && operation != IORING_OP_OPENAT2 &&
      operation != IORING_OP_RENAMEAT && operation != IORING_OP_LINKAT &&
      operation != IORING_OP_UNLINKAT && operation != IORING_OP_CONNECT) {
    return 0;
  }
  struct thread_state* thread = find_thread(bpf_get_current_task_btf());
  if (thread != NULL && begin_use(SPACE_OF_CALLS, thread->process, PP_MADE_IO_URING) != NULL) {
    submit_use(SPACE_OF_CALLS);
  }
  return 0;
}

static long report_inherited(__u32 descriptor, const __u64* process) {
  struct file* file = file_of(bpf_get_current_task_btf(), descriptor);
  if (file != NULL && begin_use(SPACE_OF_EXECS, *process, PP_INHERITED) != NULL) {
    report_any_file(SPACE_OF_EXECS, (__u64)file, descriptor);
  }
  return 0;
}

// A new program reads its own file. It may also use files that its parent opened for it, as `gen`
// does in `gen < in > out`.
SEC("tp_btf/sched_process_exec")
int BPF_PROG(files_on_exec, struct task_struct* task, int old_pid, struct linux_binprm* program) {
  struct thread_state* thread = find_thread(task);
  if (thread == NULL || is_hidden_exec(program)) {
    return 0;
  }
  __u64 process = thread->process;
  begin_use(SPACE_OF_EXECS, process, PP_EXECUTED);
  report_any_file(SPACE_OF_EXECS, (__u64)KERNEL_READ(task, mm, exe_file), 0);
  bpf_loop(INHERITED_DESCRIPTORS, report_inherited, &process, 0);
  if (is_32_bit((void*)bpf_task_pt_regs(task))) {
    begin_use(SPACE_OF_EXECS, process, PP_RUNS_32_BIT);
    submit_use(SPACE_OF_EXECS);
  }
  return 0;
}
