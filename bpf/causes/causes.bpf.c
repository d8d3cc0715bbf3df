// Decides whether the sampled thread runs a known compiler, and calls that compiler's reader.
#include "causes.bpf.h"

#include "bpf/threads.bpf.h"
#include "images.bpf.h"
#include "items.bpf.h"

// The mappings are searched again whenever code has been mapped or a compiler has been recognized.
// A JIT maps code all the time, so after this many searches they happen only at the interval.
// If nothing has changed they are rarer still, and only make up for a walk that met a change.
#define EAGER_SEARCHES 16
#define SEARCH_INTERVAL_NS 1000000000ULL
#define RECHECK_INTERVAL_NS (10 * SEARCH_INTERVAL_NS)

_Static_assert(COMPILER_IMAGES == PP_COMPILER_PARTS, "a thread has an image for each part");

struct compilers_map compilers SEC(".maps");
struct cause_scratch_map cause_space SEC(".maps");

static __always_inline void load_images(struct cause_scratch* scratch,
                                        struct compiler_images* known, struct mm_struct* memory,
                                        bool is_in_kernel) {
  __u64 time = bpf_ktime_get_ns();
  __u64 state = KERNEL_READ(memory, exec_vm) + (control.compilers_recognized << 40);
  __u64 age = time - known->time;
  bool is_due = state != known->state ? known->searches < EAGER_SEARCHES || age > SEARCH_INTERVAL_NS
                                      : age > RECHECK_INTERVAL_NS;
  // A sample in the kernel may have interrupted a change to the mappings, so its search is
  // repeated.
  if (is_due || (known->was_in_kernel && !is_in_kernel)) {
    find_compiler_images((__u64)memory);
    __builtin_memcpy(known->parts, scratch->images, sizeof(known->parts));
    known->searches += state != known->state;
    known->state = state;
    known->was_in_kernel = is_in_kernel;
    known->time = time;
  } else {
    __builtin_memcpy(scratch->images, known->parts, sizeof(known->parts));
  }
}

// If the process has that part and it cannot be read, this says why and returns true.
static __always_inline bool report_if_unknown(struct cause_scratch* scratch,
                                              enum pp_compiler_part part) {
  struct pp_compiler* compiler = bpf_map_lookup_elem(&compilers, scratch->images[part].key);
  struct pp_cause_item* item = next_item(scratch);
  if (compiler == NULL || item == NULL || (compiler->unknown_parts & 1 << part) == 0) {
    return false;
  }
  long bytes = bpf_probe_read_kernel_str(item + 1, PP_LAYOUT_BYTES, compiler->layouts[part]);
  commit_cause(PP_CAUSE_NONE, PP_UNKNOWN_COMPILER, 0, bytes - 1);
  return true;
}

__weak __noinline int note_thread_pointer(void) {
  struct cause_scratch* scratch = find_cause_scratch();
  if (scratch != NULL) {
    scratch->thread_pointer = find_thread_pointer(bpf_get_current_task_btf());
  }
  return 0;
}

__weak __noinline int read_causes(__u64 stack_pointer, __u32 kernel_frames) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct thread_state* thread = find_thread(task);
  struct cause_scratch* scratch = find_cause_scratch();
  if (thread == NULL || scratch == NULL) {
    return 0;
  }
  struct mm_struct* memory = KERNEL_READ(task, mm);
  load_images(scratch, &thread->compiler, memory, kernel_frames != 0);
  scratch->bytes = 0;
  scratch->has_failed = 0;
  scratch->stack_pointer = stack_pointer;
  scratch->stack_top = thread->stack_top;
  if ((scratch->images[PP_PART_PYTHON].key[1] | scratch->images[PP_PART_LLVM].key[1]) != 0) {
    note_thread_pointer();
  }
  scratch->process = thread->process;
  scratch->memory = (__u64)memory;
  int reader = PP_PART_GCC;
  if (scratch->images[PP_PART_GCC].key[1] != 0) {
    if (!report_if_unknown(scratch, PP_PART_GCC)) {
      read_gcc_causes();
    }
  } else if (scratch->images[PP_PART_PYTHON].key[1] != 0) {
    reader = PP_PART_PYTHON;
    if (!report_if_unknown(scratch, PP_PART_PYTHON)) {
      read_python_frames();
    }
  } else if (scratch->images[PP_PART_LLVM].key[1] != 0) {
    reader = PP_PART_LLVM;
    if (!report_if_unknown(scratch, PP_PART_LLVM) && !report_if_unknown(scratch, PP_PART_CLANG)) {
      read_llvm_causes();
    }
  }
  if (scratch->has_failed) {
    commit_cause(PP_CAUSE_NONE, PP_UNREADABLE, 0, 0);
  }
  return reader;
}
