// Names gcc's declarations. A declaration points to its identifier, and to its context: the class,
// namespace or function that encloses it. A type is named by a declaration.
#pragma once

#include "gcc_locations.bpf.h"

#define GCC_MAX_SCOPES 16

static __always_inline __u16 block_code(const struct gcc_state* gcc) {
  return gcc->block[0];
}

static __always_inline bool has_code(const __u64* codes, __u64 code) {
  __u64 word = code / 64;
  barrier_var(word);
  return word < PP_GCC_TREE_CODES / 64 && (codes[word] >> code % 64 & 1) != 0;
}

static __always_inline bool is_declaration(const struct gcc_state* gcc) {
  return has_code(gcc->layout.declaration_codes, block_code(gcc));
}

static __always_inline bool is_type(const struct gcc_state* gcc) {
  return has_code(gcc->layout.type_codes, block_code(gcc));
}

// Reads as much of a tree node as a declaration's fields need. The context is the last of them.
static __always_inline bool read_node(struct cause_scratch* scratch, struct gcc_state* gcc,
                                      __u64 node) {
  return read_block(scratch, gcc, node, gcc->layout.offsets.declaration_context + sizeof(__u64));
}

// If the block holds a type, this reads the declaration that names it. Returns whether the block
// then holds a declaration.
static __always_inline bool reach_declaration(struct cause_scratch* scratch, struct gcc_state* gcc,
                                              __u64 node) {
  if (is_type(gcc)) {
    __u64 name = read_word(scratch, node + gcc->layout.offsets.type_name);
    if (name == 0 || !read_node(scratch, gcc, name)) {
      return false;
    }
  }
  return is_declaration(gcc);
}

static __always_inline bool read_identifier(struct cause_scratch* scratch, struct gcc_state* gcc,
                                            __u64 identifier) {
  const struct pp_gcc_offsets* offsets = &gcc->layout.offsets;
  if (!read_block(scratch, gcc, identifier, offsets->identifier_length + sizeof(__u32)) ||
      block_code(gcc) != offsets->identifier_code) {
    fail_causes(scratch);
    return false;
  }
  return true;
}

// Adds an item with the identifier's text. An anonymous declaration has no identifier.
static __always_inline bool add_identifier(struct cause_scratch* scratch, struct gcc_state* gcc,
                                           __u32 kind, __u32 detail, __u64 identifier) {
  const struct pp_gcc_offsets* offsets = &gcc->layout.offsets;
  if (identifier == 0) {
    return add_cause(kind, detail, 0, 0, 0);
  }
  return read_identifier(scratch, gcc, identifier) &&
         add_cause(kind, detail, 0, block_word(gcc, offsets->identifier_text),
                   block_u32(gcc, offsets->identifier_length));
}

// Adds the scope that `low` points to, and sets `low` to the next one out. The global namespace,
// whose context is the translation unit, is added too. Returns 0 when there are no more.
__weak __noinline int add_gcc_scope(void) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct gcc_state* gcc = find_gcc_state();
  if (scratch == NULL || gcc == NULL || gcc->low == 0) {
    return 0;
  }
  // Most templates in a chain are in the same namespace as their neighbour.
  __u64 node = gcc->low;
  if (node == gcc->latest_namespace && !gcc->is_in_namespaces) {
    add_cause(PP_GCC_SAME_NAMESPACES, 0, 0, 0, 0);
    return 0;
  }
  const struct pp_gcc_offsets* offsets = &gcc->layout.offsets;
  if (!read_node(scratch, gcc, node) || !reach_declaration(scratch, gcc, node) ||
      block_code(gcc) == offsets->unit_code) {
    return 0;
  }
  __u32 kind = block_code(gcc) == offsets->namespace_code ? PP_GCC_NAMESPACE : PP_GCC_OTHER_SCOPE;
  gcc->low = block_word(gcc, offsets->declaration_context);
  if (kind == PP_GCC_NAMESPACE) {
    // An inline namespace, such as std::__cxx11, is no part of the name that people write.
    if ((gcc->block[0] >> (offsets->inline_namespace_bit & 63) & 1) != 0) {
      return 1;
    }
    gcc->latest_namespace = gcc->is_in_namespaces ? gcc->latest_namespace : node;
    gcc->is_in_namespaces = 1;
  }
  return add_identifier(scratch, gcc, PP_CAUSE_SCOPE, kind,
                        block_word(gcc, offsets->declaration_name));
}

static __always_inline void add_source(struct gcc_state* gcc, __u64 location) {
  if (look_up_gcc_location(location)) {
    add_cause(PP_CAUSE_SOURCE, 0, gcc->line, gcc->file, UNTIL_ZERO);
  }
}

// Adds the declaration that is in the block, with its scopes and its source.
static __always_inline void add_declaration(struct cause_scratch* scratch, struct gcc_state* gcc,
                                            __u32 kind, __u32 detail) {
  const struct pp_gcc_offsets* offsets = &gcc->layout.offsets;
  __u64 location = block_location(gcc, offsets->declaration_location);
  gcc->low = block_word(gcc, offsets->declaration_context);
  gcc->is_in_namespaces = 0;
  if (add_identifier(scratch, gcc, kind, detail, block_word(gcc, offsets->declaration_name))) {
    for (int depth = 0; depth < GCC_MAX_SCOPES && add_gcc_scope(); depth++) {
    }
    add_source(gcc, location);
  }
}
