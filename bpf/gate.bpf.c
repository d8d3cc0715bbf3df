// What the gate (userspace/gate) needs from the kernel: facts about a thread that is opening a
// probed file, and word of the forks, execs and exits of every process that has probes.
//
// None of this depends on whether a process is still in the target. A process keeps its probes when
// it leaves the target's cgroup, so the gate must go on protecting it and its children.
#include "bpf/machine.bpf.h"
#include "tracking.bpf.h"

#define FMODE_PATH 0x4000
#define MAX_DESCRIPTORS (1 << 20)

// The processes that have probes. The value says whether their forks should wake the gate at once.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __uint(max_entries, PP_MAX_THREADS);
  __type(key, __u64);
  __type(value, __u32);
} probed_processes SEC(".maps");

struct ring_map lineage SEC(".maps");

__u64 lineage_lost = 0;

static __always_inline void tell_gate(struct pp_lineage* record, bool is_urgent) {
  __u64 flag = is_urgent ? BPF_RB_FORCE_WAKEUP : wakeup_flag(&lineage, 8 * PAGE_BYTES);
  if (bpf_ringbuf_output(&lineage, record, sizeof(*record), flag) != 0) {
    __sync_fetch_and_add(&lineage_lost, 1);
  }
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(gate_on_fork, struct task_struct* parent, struct task_struct* child) {
  struct pp_lineage record = {PP_FORK, 0, process_key(child), process_key(parent)};
  __u32* is_urgent = bpf_map_lookup_elem(&probed_processes, &record.parent);
  if (is_urgent == NULL || record.process == record.parent) {
    return 0;
  }
  if (bpf_map_update_elem(&probed_processes, &record.process, is_urgent, BPF_ANY) != 0) {
    __sync_fetch_and_add(&lineage_lost, 1);
  }
  record.pid = visible_id(address_of(child));
  tell_gate(&record, *is_urgent != 0);
  return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(gate_on_exec, struct task_struct* task) {
  struct pp_lineage record = {PP_EXEC, 0, process_key(task), 0};
  if (bpf_map_lookup_elem(&probed_processes, &record.process) != NULL) {
    tell_gate(&record, false);
  }
  return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(gate_on_exit, struct task_struct* task) {
  struct pp_lineage record = {PP_EXIT, 0, process_key(task), 0};
  if (KERNEL_READ(task, signal, live.counter) == 0 &&
      bpf_map_delete_elem(&probed_processes, &record.process) == 0) {
    tell_gate(&record, false);
  }
  return 0;
}

static __always_inline struct file* file_at(struct file** table, __u32 descriptor) {
  struct file* file = NULL;
  bpf_probe_read_kernel(&file, sizeof(void*), table + descriptor);
  return file;
}

// The inode behind one of the gate's own descriptors.
static __always_inline struct inode* own_inode(__u32 descriptor) {
  struct task_struct* gate = (void*)bpf_get_current_task();
  struct fdtable* table = KERNEL_READ(gate, files, fdt);
  struct file* file =
      descriptor < KERNEL_READ(table, max_fds) ? file_at(KERNEL_READ(table, fd), descriptor) : NULL;
  return KERNEL_READ(file, f_inode);
}

// The thread whose directory in /proc this is, or NULL if it has gone. Linux 6.1 has no helper that
// finds a task by its id.
static __always_inline struct task_struct* task_of(struct inode* directory) {
  struct proc_inode* entry = (void*)directory - bpf_core_field_offset(struct proc_inode, vfs_inode);
  void* link = directory != NULL ? KERNEL_READ(entry, pid, tasks[PIDTYPE_PID].first) : NULL;
  return link != NULL ? link - bpf_core_field_offset(struct task_struct, pid_links) : NULL;
}

struct descriptor_search {
  struct file** table;
  __u64* bitmap;  // Of the descriptors that are open.
  __u64 open;     // The word of it that holds the current descriptor.
  __u64 inode;
  __u64 size;
  __u64 is_found;
};

// A file on overlayfs and the lower file beneath it are different inodes with the same breakpoints.
// They have the same number and size, so those are compared.
static long look_at_descriptor(__u32 descriptor, struct descriptor_search* search) {
  if (descriptor % 64 == 0) {
    bpf_probe_read_kernel(&search->open, sizeof(__u64), search->bitmap + descriptor / 64);
  }
  struct file* file =
      (search->open >> descriptor % 64 & 1) != 0 ? file_at(search->table, descriptor) : NULL;
  if (file == NULL || (KERNEL_READ(file, f_mode) & FMODE_PATH) != 0) {
    return 0;
  }
  struct inode* inode = KERNEL_READ(file, f_inode);
  if ((__u32)KERNEL_READ(inode, i_ino) == (__u32)search->inode &&
      (__u64)KERNEL_READ(inode, i_size) == search->size) {
    search->is_found = 1;
    return 1;
  }
  return 0;
}

__noinline int has_file_open(__u64 task_address, __u64 inode_address) {
  struct task_struct* task = (void*)task_address;
  struct inode* inode = (void*)inode_address;
  struct fdtable* table = KERNEL_READ(task, files, fdt);
  struct descriptor_search search = {.table = KERNEL_READ(table, fd),
                                     .bitmap = (void*)KERNEL_READ(table, open_fds),
                                     .inode = KERNEL_READ(inode, i_ino),
                                     .size = KERNEL_READ(inode, i_size)};
  __u32 count = KERNEL_READ(table, max_fds);
  bpf_loop(count < MAX_DESCRIPTORS ? count : MAX_DESCRIPTORS, look_at_descriptor, &search, 0);
  return search.is_found != 0 || count > MAX_DESCRIPTORS;
}

// A thread's user registers lie at the top of its kernel stack, at the same place in every thread.
static __always_inline struct pt_regs* user_registers(struct task_struct* task) {
  struct task_struct* gate = bpf_get_current_task_btf();
  __u64 own = address_of((void*)bpf_task_pt_regs(gate));
  return KERNEL_READ(task, stack) + (own - (__u64)KERNEL_READ(gate, stack));
}

SEC("syscall")
int inspect_thread(struct pp_inspection* result) {
  struct inode* inode = own_inode(result->file);
  result->lineage_lost = lineage_lost;
  result->is_being_written = KERNEL_READ(inode, i_writecount.counter) > 0;
  struct task_struct* task = task_of(own_inode(result->thread_directory));
  if (task == NULL) {
    return 0;
  }
  __u64 key = process_key(task);
  struct pt_regs* regs = user_registers(task);
  result->process = key;
  result->pid = visible_id((__u64)KERNEL_READ(task, group_leader));
  result->threads = KERNEL_READ(task, signal, nr_threads);
  result->program_counter = PT_REGS_IP_CORE(regs);
  result->is_in_exec = is_in_exec(regs);
  result->is_traced = KERNEL_READ(task, ptrace) != 0;
  if (bpf_map_lookup_elem(&processes, &key) == NULL) {
    return 0;
  }
  result->is_in_target = 1;
  result->has_file_open = has_file_open((__u64)task, (__u64)inode);
  struct task_struct* parent = KERNEL_READ(task, real_parent);
  if (KERNEL_READ(parent, mm) == KERNEL_READ(task, mm) &&
      KERNEL_READ(parent, signal, nr_threads) > 1) {
    result->vfork_parent = process_key(parent);
    result->has_file_open |= has_file_open((__u64)parent, (__u64)inode);
  }
  return 0;
}

// The gate reports through the event ring, so that its reports are ordered with forks and execs,
// and it never waits for phaseprof's main process.
SEC("syscall")
int report_probing(struct pp_probing* report) {
  control.gate_task = bpf_get_current_task();
  emit_probing(report->header.process, report->inode, report->change, report->reason);
  return 0;
}
