// The state that the parts of the reader of clang and LLVM share, and the steps that they offer.
#pragma once

#include "../reader.bpf.h"
#include "layout.h"

#define MAX_DECLARATIONS 256
#define BUFFER_WORDS 128
#define MAX_RETURN_SLOTS 8
#define HINTS 512

// A declaration that an entry of the crash-report chain names.
struct chained_declaration {
  __u64 address;
  __u32 kind;
  __u32 detail;
};

struct line_hint {
  __u64 key;
  __u64 line;
};

// All addresses here are those of the sampled process.
struct llvm_state {
  // What the walk along the chain has found so far. Each sample starts with zeros.
  struct {
    __u64 entry;  // The next to look at.
    __u64 parser;
    __u64 ranges, range_count;  // The SourceManager's table.
    __u64 location_limit;       // Higher locations are in precompiled headers and modules.
    __u64 legacy_pass;
    __u64 has_function;
    __u64 declarations;
    __u64 location, name;          // Of the declaration that was added last,
    __u64 context;                 // and its next scope.
    __u64 stack_start, stack_end;  // What is left of the preprocessor's stack.
    __u64 previous_lexer;
    __u64 include_location;  // Of the #include of the file that was added last.
    __u64 return_slots;
  } walk;
  struct chained_declaration declarations[MAX_DECLARATIONS];
  __u64 return_slots[MAX_RETURN_SLOTS];  // Where the stack has a pass's return address.
  // Reads go here rather than to the stack, of which there is little.
  __u64 word;
  __u64 words[8];
  __u64 buffer[BUFFER_WORDS];
  __u64 low, high;  // The bounds of a binary search.
  // Answers that are kept from one sample to the next.
  __u32 entry_hints[HINTS];
  struct line_hint line_hints[HINTS];
};

struct llvm_state_map {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct llvm_state);
};

extern struct llvm_state_map llvm_states SEC(".maps");

static __always_inline struct llvm_state* find_llvm_state(void) {
  __u32 zero = 0;
  return bpf_map_lookup_elem(&llvm_states, &zero);
}

// Unlike read_word(), these do not fail the sample. They give zeros for what cannot be read.
static __always_inline __u64 peek(struct llvm_state* state, __u64 address, __u32 bytes) {
  state->word = 0;
  bpf_probe_read_user(&state->word, bytes, (void*)address);
  return state->word;
}

static __always_inline __u64 peek_word(struct llvm_state* state, __u64 address) {
  return peek(state, address, sizeof(__u64));
}

static __always_inline bool peek_words(struct llvm_state* state, __u64 address, __u32 count) {
  return bpf_probe_read_user(state->words, count * sizeof(__u64), (void*)address) == 0;
}

static __always_inline __u64 hint_index(__u64 key) {
  __u64 index = key * 0x9e3779b97f4a7c15ULL >> 40;
  barrier_var(index);
  return index & (HINTS - 1);
}

// Adds the name of an llvm::Function as an item of that kind. Returns 0, without failing the
// sample, if `value` is not a Function that has a name.
int add_llvm_function(__u64 value, __u32 kind, __u64 number);
int add_legacy_pass(__u64 pass);
// Adds PP_LLVM_POSSIBLE_FUNCTION for each pass manager's frame that seems to lie below `top`.
int add_possible_functions(__u64 top);

// Adds the file that the parser's preprocessor is reading, and those that include it.
int add_clang_files(__u64 preprocessor);
// Adds PP_CAUSE_SOURCE for a clang::SourceLocation, unless it is in a precompiled header or module.
int add_clang_source(__u32 location);
// Adds the name of a template or a function. Returns 0 if the declaration is to be left out.
int add_unqualified_name(__u64 declaration, __u32 kind, __u32 detail);
// Adds the next scope of that declaration. Returns 0 when there is no other.
int add_clang_scope(void);
