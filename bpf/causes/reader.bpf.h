// What a reader of a compiler's memory is given. userspace/causes/compiler.h explains the whole.
//
// A reader is one global function, such as read_gcc_causes(), in a file of its own. It runs in the
// timer's interrupt, on the sampled thread, and may only read. These rules keep the verifiers of
// Linux 6.1 and later content:
//   - Loop with bpf_loop(), and keep the loop's state in a per-CPU map of the reader's own, where
//     the verifier does not follow it.
//   - Make larger steps global functions (`__weak __noinline`), which are verified only once. They
//     take and return numbers, never pointers.
//   - All frames of a call chain share 512 bytes of stack, and each counts as a multiple of 32.
//     The sampler leaves about 300, and a chain of at most 6 calls.
#pragma once

#include "../state.bpf.h"
#include "records.h"

struct compilers_map {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __uint(max_entries, PP_MAX_COMPILER_FILES);
  __type(key, struct pp_compiler_key);
  __type(value, struct pp_compiler);
};

// The sample that is being taken on this CPU.
struct cause_scratch {
  struct compiler_image images[PP_COMPILER_PARTS];
  __u64 stack_pointer;
  __u64 stack_top;       // The stack pointer that the thread started with, or 0 if unknown.
  __u64 thread_pointer;  // For thread-local variables.
  __u64 process;         // Together, these two identify one run of one program, for a reader that
  __u64 memory;          // keeps hints from one sample to the next.
  __u64 has_failed;
  __u64 bytes;  // How much of `items` is used.
  __u64 salt;   // Changing this makes the CPU forget which texts it has sent.
  __u64 items[(PP_CAUSE_BYTES + PP_CAUSE_TEXT_BYTES) / sizeof(__u64) + 4];
};

struct cause_scratch_map {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct cause_scratch);
};

extern struct compilers_map compilers SEC(".maps");
extern struct cause_scratch_map cause_space SEC(".maps");

static __always_inline struct cause_scratch* find_cause_scratch(void) {
  __u32 zero = 0;
  return bpf_map_lookup_elem(&cause_space, &zero);
}

// The layout of a part of the sampled process's compiler, or NULL if the process has not mapped
// one. The layout's ELF addresses are moved by `scratch->images[part].bias` in this process.
static __always_inline const void* find_layout(struct cause_scratch* scratch,
                                               enum pp_compiler_part part) {
  struct pp_compiler* compiler = scratch->images[part].key[1] != 0
                                     ? bpf_map_lookup_elem(&compilers, scratch->images[part].key)
                                     : NULL;
  return compiler != NULL && (compiler->unknown_parts & 1 << part) == 0 ? compiler->layouts[part]
                                                                        : NULL;
}

// Makes the sample "unreadable", whatever has been or will be added to it.
static __always_inline void fail_causes(struct cause_scratch* scratch) {
  scratch->has_failed = 1;
}

// Reads the sampled process's memory. If that cannot be done, it leaves zeros and fails the sample.
static __always_inline bool read_bytes(struct cause_scratch* scratch, void* to, __u32 bytes,
                                       __u64 address) {
  if (bpf_probe_read_user(to, bytes, (void*)address) != 0) {
    fail_causes(scratch);
    return false;
  }
  return true;
}

static __always_inline __u64 read_word(struct cause_scratch* scratch, __u64 address) {
  __u64 word = 0;
  read_bytes(scratch, &word, sizeof(word), address);
  return word;
}

static __always_inline __u32 read_u32(struct cause_scratch* scratch, __u64 address) {
  __u32 word = 0;
  read_bytes(scratch, &word, sizeof(word), address);
  return word;
}

#define UNTIL_ZERO (~0ULL)

// Adds an item whose text is the `length` bytes at `text` in the sampled process, or the string
// there if `length` is UNTIL_ZERO. If `text` is 0, the item has none. Returns 0, and fails the
// sample, if the text cannot be read, if it is too long, or if there is no room.
int add_cause(__u32 kind, __u32 detail, __u64 number, __u64 text, __u64 length);

static __always_inline int add_no_subject(enum pp_no_subject reason) {
  return add_cause(PP_CAUSE_NONE, reason, 0, 0, 0);
}

// The readers. Each is called only if its part is mapped, and no mapped part is unknown. One that
// adds no item says that the program is not compiling. What they return is ignored.
int read_gcc_causes(void);
int read_llvm_causes(void);  // This one also reads PP_PART_CLANG, if that is mapped.
int read_python_frames(void);
