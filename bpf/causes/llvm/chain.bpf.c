// Reads what clang, or LLVM inside another program, is working on.
//
// When LLVM crashes, it prints what it was doing:
//
//   1. main.cpp:3:1: current parser token 'int'
//   2. stl_vector.h:423:11: instantiating class definition 'std::vector<int>'
//
// So that it can, each thread keeps a chain of PrettyStackTraceEntry objects on its stack, whose
// head is a thread-local variable. This file walks that chain from the innermost entry outward, and
// tells the entries apart by their vtables:
//
//   the parser's entry              leads to the preprocessor and its stack of files (files.bpf.c)
//   Sema's and CodeGen's entries    name a declaration (declarations.bpf.c)
//   the pass managers' entries      name an llvm::Function, and a legacy pass (passes.bpf.c)
//
// A page that the process has never touched cannot be read from an interrupt. Nothing here relies
// on reading the compiler's code or constants; their addresses are compared instead.
#include "bpf/threads.bpf.h"
#include "steps.bpf.h"

#define MAX_CHAIN_ENTRIES 2048  // clang allows 1024 nested templates unless told otherwise.
#define ENTRY_WORDS 6
#define MAX_SCOPES 24
// Of a longer chain of templates, only this many at each end are added.
#define TEMPLATES_AT_EACH_END 20
// The new pass manager's entry refers to another variable of the same small frame.
#define SAME_FRAME_BYTES 512

// The words of an entry. Every kind starts with the first two.
enum entry_word {
  ENTRY_VTABLE,
  ENTRY_NEXT,
  PARSER_ENTRY_PARSER = 2,
  CODEGEN_ENTRY_DECLARATION = 2,
  SEMA_ENTRY_DECLARATION = 3,
  CLANG_ENTRY_MESSAGE = 5,
  LEGACY_ENTRY_PASS = 2,
  LEGACY_ENTRY_VALUE = 3,
  MANAGER_ENTRY_INSTRUMENTATION = 2,
  MANAGER_ENTRY_UNIT = 3,
};

struct llvm_state_map llvm_states SEC(".maps");

// Returns 0 if the thread has no entries, or no thread-local variables yet.
__weak __noinline __u64 find_chain_head(void) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct llvm_state* state = find_llvm_state();
  const struct pp_llvm_layout* llvm = scratch != NULL ? find_layout(scratch, PP_PART_LLVM) : NULL;
  if (state == NULL || llvm == NULL) {
    return 0;
  }
  __u64 block = scratch->thread_pointer;
  if (llvm->module_slot != 0) {
    block = find_thread_locals(block, scratch->images[PP_PART_LLVM].bias + llvm->module_slot);
  }
  return block == 0 ? 0 : peek_word(state, block + llvm->head_offset);
}

static __always_inline void note_declaration(struct llvm_state* state,
                                             const struct pp_clang_layout* clang, __u64 declaration,
                                             __u64 message) {
  for (int at = 0; at < PP_CLANG_MESSAGES; at++) {
    if (clang->messages[at].address == message && declaration != 0) {
      // When the list is full its second half goes round, so that it ends with the outermost.
      __u64 index = state->walk.declarations++;
      index = index < MAX_DECLARATIONS ? index : index | MAX_DECLARATIONS / 2;
      barrier_var(index);
      state->declarations[index & (MAX_DECLARATIONS - 1)] = (struct chained_declaration){
          declaration, clang->messages[at].kind, clang->messages[at].detail};
      return;
    }
  }
}

// Looks at the entry whose words have been read. Returns 0 if it is not one of clang's.
__weak __noinline int look_at_clang_entry(void) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct llvm_state* state = find_llvm_state();
  const struct pp_clang_layout* clang =
      scratch != NULL ? find_layout(scratch, PP_PART_CLANG) : NULL;
  if (state == NULL || clang == NULL) {
    return 0;
  }
  __u64 bias = scratch->images[PP_PART_CLANG].bias;
  __u64 vtable = state->words[ENTRY_VTABLE] - bias;
  if (vtable == clang->sema_entry_vtable || vtable == clang->codegen_entry_vtable) {
    __u64 declaration = vtable == clang->sema_entry_vtable
                            ? state->words[SEMA_ENTRY_DECLARATION]
                            : state->words[CODEGEN_ENTRY_DECLARATION];
    note_declaration(state, clang, declaration, state->words[CLANG_ENTRY_MESSAGE] - bias);
    return 1;
  }
  // The vtable of the parser's entry has no symbol, so the entry is known by what it refers to.
  __u64 parser = state->words[PARSER_ENTRY_PARSER];
  if (state->walk.parser == 0 && peek_word(state, parser) - bias == clang->parser_vtable) {
    state->walk.parser = parser;
    return 1;
  }
  return 0;
}

// Returns 1 when the walk is over.
static long follow_chain(void) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct llvm_state* state = find_llvm_state();
  const struct pp_llvm_layout* llvm = scratch != NULL ? find_layout(scratch, PP_PART_LLVM) : NULL;
  if (state == NULL || llvm == NULL || state->walk.entry == 0 ||
      !peek_words(state, state->walk.entry, ENTRY_WORDS)) {
    return 1;
  }
  __u64 entry = state->walk.entry;
  __u64 function = 0;
  state->walk.entry = state->words[ENTRY_NEXT];
  if (state->words[ENTRY_VTABLE] - scratch->images[PP_PART_LLVM].bias ==
      llvm->legacy_entry_vtable) {
    if (state->walk.legacy_pass == 0) {
      state->walk.legacy_pass = state->words[LEGACY_ENTRY_PASS];
    }
    function = state->words[LEGACY_ENTRY_VALUE];
    // A pass over a loop names the loop's first block.
    if (function != 0 &&
        peek(state, function + llvm->offsets.value_kind, 1) == llvm->offsets.block_value) {
      function = peek_word(state, function + llvm->offsets.block_parent);
    }
  } else if (!look_at_clang_entry() &&
             state->words[MANAGER_ENTRY_INSTRUMENTATION] - entry + SAME_FRAME_BYTES <
                 2 * SAME_FRAME_BYTES) {
    function = state->words[MANAGER_ENTRY_UNIT];  // It may also be a Module.
  }
  if (function != 0 && !state->walk.has_function) {
    state->walk.has_function = add_llvm_function(function, PP_CAUSE_FUNCTION, 0);
  }
  return 0;
}

// Adds the declaration that is that many entries from the innermost.
__weak __noinline int add_chained_declaration(__u64 index) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct llvm_state* state = find_llvm_state();
  if (scratch == NULL || state == NULL) {
    return 0;
  }
  index = index < MAX_DECLARATIONS ? index : index | MAX_DECLARATIONS / 2;
  barrier_var(index);
  const struct chained_declaration* found = &state->declarations[index & (MAX_DECLARATIONS - 1)];
  // A function counts only if it is the innermost, and then nothing else does.
  bool is_function = found->kind == PP_CAUSE_FUNCTION;
  if (state->walk.has_function || (is_function && index != 0) ||
      !add_unqualified_name(found->address, found->kind, found->detail)) {
    return 0;
  }
  state->walk.has_function = is_function;
  for (int at = 0; add_clang_scope(); at++) {
    if (at == MAX_SCOPES) {
      fail_causes(scratch);
      return 0;
    }
  }
  // A function's file is left out, because LLVM's passes could not give it for the same function.
  return state->walk.has_function ? 0 : add_clang_source(state->walk.location);
}

static __always_inline void add_front_end(struct cause_scratch* scratch, struct llvm_state* state) {
  const struct pp_clang_layout* clang = find_layout(scratch, PP_PART_CLANG);
  if (clang == NULL) {
    return;
  }
  __u64 preprocessor = 0;
  if (state->walk.parser != 0) {
    preprocessor = peek_word(state, state->walk.parser + clang->offsets.parser_preprocessor);
    __u64 sources = peek_word(state, preprocessor + clang->offsets.preprocessor_sources);
    state->walk.location_limit = peek(state, sources + clang->offsets.sources_next_offset, 4);
    peek_words(state, sources + clang->offsets.sources_entries, 2);
    state->walk.ranges = state->words[0];
    state->walk.range_count = (__u32)state->words[1];
  }
  for (__u64 at = 0; at < 2 * TEMPLATES_AT_EACH_END && at < state->walk.declarations; at++) {
    __u64 count = state->walk.declarations;
    bool skips = at >= TEMPLATES_AT_EACH_END && count > 2 * TEMPLATES_AT_EACH_END;
    add_chained_declaration(skips ? at + count - 2 * TEMPLATES_AT_EACH_END : at);
  }
  if (state->walk.parser != 0 && !state->walk.has_function) {
    add_clang_files(preprocessor);
  }
}

__weak __noinline int read_llvm_causes(void) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct llvm_state* state = find_llvm_state();
  if (scratch == NULL || state == NULL) {
    return 0;
  }
  __builtin_memset(&state->walk, 0, sizeof(state->walk));
  __u64 head = find_chain_head();
  state->walk.entry = head;
  bpf_loop(MAX_CHAIN_ENTRIES, follow_chain, NULL, 0);
  if (state->walk.entry != 0) {
    fail_causes(scratch);
    return 0;
  }
  if (state->walk.legacy_pass != 0) {
    return add_legacy_pass(state->walk.legacy_pass);
  }
  if (!state->walk.has_function) {
    add_front_end(scratch, state);
  }
  if (scratch->bytes != 0) {
    return 0;
  }
  bool is_clang = scratch->images[PP_PART_CLANG].key[1] != 0;
  if (!is_clang || head != 0) {
    add_possible_functions(is_clang ? head : scratch->stack_top);
  }
  enum pp_no_subject reason = state->walk.parser != 0 ? PP_BETWEEN_SUBJECTS : PP_STARTING_UP;
  return add_cause(PP_LLVM_IDLE, is_clang ? reason : PP_OUTSIDE_LLVM, 0, 0, 0);
}
