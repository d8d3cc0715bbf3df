// Reads what cc1, cc1plus or lto1 is working on.
//
// While gcc parses, `input_location` says where it is. While it instantiates a template,
// `current_tinst_level` leads outwards through the templates that need it. `input_location` is then
// inside the template, so the file is taken from the place where the outermost level began. That
// holds too for the instantiations that gcc puts off until the end of the source, since it keeps
// their levels. After those, `current_function_decl` and `current_pass` say what is being compiled.
#include "gcc_names.bpf.h"

#define GCC_MAX_LEVELS 2048  // By default, gcc gives up at a depth of 900.
#define MANGLED_PREFIX ('_' | 'Z' << 8)

static long visit_level(void) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct gcc_state* gcc = find_gcc_state();
  if (scratch == NULL || gcc == NULL || gcc->level == 0) {
    return 1;
  }
  const struct pp_gcc_offsets* offsets = &gcc->layout.offsets;
  if (!read_block(scratch, gcc, gcc->level, offsets->level_location + offsets->location_bytes)) {
    return 1;
  }
  gcc->templates[gcc->levels % GCC_MAX_TEMPLATES] = block_word(gcc, offsets->level_declaration);
  gcc->outermost_location = block_location(gcc, offsets->level_location);
  gcc->levels += 1;
  gcc->level = block_word(gcc, 0);
  return 0;
}

// A level's node is a class, a declaration, or a list that starts with a template whose arguments
// are being deduced. Any other is an expression in a constraint, which has no name and is left out.
__weak __noinline int add_gcc_template(__u64 level) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct gcc_state* gcc = find_gcc_state();
  if (scratch == NULL || gcc == NULL || scratch->has_failed) {
    return 0;
  }
  const struct pp_gcc_offsets* offsets = &gcc->layout.offsets;
  __u64 node = gcc->templates[level % GCC_MAX_TEMPLATES];
  if (read_node(scratch, gcc, node) && block_code(gcc) == offsets->list_code) {
    node = block_word(gcc, offsets->list_purpose);
    if (node == 0 || !read_node(scratch, gcc, node)) {
      return 0;
    }
  }
  __u32 kind = block_code(gcc) == offsets->function_code ? PP_TEMPLATE_FUNCTION : PP_TEMPLATE_OTHER;
  kind = is_type(gcc) ? PP_TEMPLATE_CLASS : kind;
  if (reach_declaration(scratch, gcc, node)) {
    add_declaration(scratch, gcc, PP_CAUSE_TEMPLATE, kind);
  }
  return 0;
}

// Of a chain that is too deep, the outermost levels are kept, since they are the user's own code.
static __always_inline void add_templates(struct cause_scratch* scratch, struct gcc_state* gcc) {
  bpf_loop(GCC_MAX_LEVELS, visit_level, NULL, 0);
  if (gcc->level != 0) {
    fail_causes(scratch);
  }
  __u64 first = gcc->levels > GCC_MAX_TEMPLATES ? gcc->levels - GCC_MAX_TEMPLATES : 0;
  for (__u64 at = 0; at < GCC_MAX_TEMPLATES && first + at < gcc->levels; at++) {
    add_gcc_template(first + at);
  }
}

// A C++ function is given by its mangled name if it has one yet. That tells instantiations apart,
// and in LTO it is all that is left of a member's class.
__weak __noinline int add_gcc_function(__u64 function) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct gcc_state* gcc = find_gcc_state();
  if (scratch == NULL || gcc == NULL || !read_node(scratch, gcc, function)) {
    return 0;
  }
  const struct pp_gcc_offsets* offsets = &gcc->layout.offsets;
  if (block_code(gcc) != offsets->function_code) {
    fail_causes(scratch);
    return 0;
  }
  __u64 location = block_location(gcc, offsets->declaration_location);
  __u64 symbol = read_word(scratch, function + offsets->declaration_assembler_name);
  if (symbol != 0 && read_identifier(scratch, gcc, symbol)) {
    __u64 text = block_word(gcc, offsets->identifier_text);
    __u64 length = block_u32(gcc, offsets->identifier_length);
    __u16 prefix = 0;
    bpf_probe_read_user(&prefix, sizeof(prefix), (void*)text);
    if (prefix == MANGLED_PREFIX && length <= PP_CAUSE_TEXT_BYTES) {
      add_cause(PP_CAUSE_FUNCTION, 0, 0, text, length);
      add_source(gcc, location);
      return 0;
    }
  }
  if (read_node(scratch, gcc, function)) {
    add_declaration(scratch, gcc, PP_CAUSE_FUNCTION, 0);
  }
  return 0;
}

static __always_inline void add_pass(struct cause_scratch* scratch, struct gcc_state* gcc,
                                     __u64 pass) {
  const struct pp_gcc_offsets* offsets = &gcc->layout.offsets;
  if (!read_block(scratch, gcc, pass, offsets->pass_name + sizeof(__u64)) ||
      block_u32(gcc, offsets->pass_type) > PP_GCC_IPA_PASS) {
    fail_causes(scratch);
    return;
  }
  add_cause(PP_CAUSE_PASS, block_u32(gcc, offsets->pass_type), 0,
            block_word(gcc, offsets->pass_name), UNTIL_ZERO);
}

// Reads one of gcc's variables. It is 0 until its page has been touched, and can be read only then.
static __always_inline __u64 read_variable(struct cause_scratch* scratch, __u64 address,
                                           __u32 bytes) {
  __u64 value = 0;
  if (address != 0) {
    bpf_probe_read_user(&value, bytes, (void*)(address + scratch->images[PP_PART_GCC].bias));
  }
  return value;
}

__weak __noinline int read_gcc_causes(void) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct gcc_state* gcc = find_gcc_state();
  const struct pp_gcc_layout* layout = scratch != NULL ? find_layout(scratch, PP_PART_GCC) : NULL;
  if (gcc == NULL || layout == NULL) {
    return 0;
  }
  gcc->layout = *layout;
  __u64 symbols = read_variable(scratch, layout->symtab, sizeof(__u64));
  if (symbols == 0 ||
      !load_line_table(scratch, gcc, read_variable(scratch, layout->line_table, sizeof(__u64)))) {
    return add_no_subject(PP_STARTING_UP);
  }
  // A precompiled header brings its own symbol table, whose page is not loaded until gcc uses it.
  // Until then, its state is the one that it was saved in, which is parsing.
  __u32 state = 0;
  bpf_probe_read_user(&state, sizeof(state), (void*)(symbols + layout->offsets.symbol_table_state));
  bool is_parsing = layout->parse_in != 0 && state == 0 &&
                    read_variable(scratch, layout->at_eof, sizeof(int)) == 0;
  gcc->levels = 0;
  gcc->latest_namespace = 0;
  gcc->level = read_variable(scratch, layout->current_tinst_level, sizeof(__u64));
  if (gcc->level != 0) {
    add_templates(scratch, gcc);
    if (!is_parsing) {
      add_cause(PP_GCC_DEFERRED, 0, 0, 0, 0);
    }
    add_include_chain(scratch, gcc, gcc->outermost_location);
  } else if (is_parsing) {
    __u64 location = layout->offsets.location_bytes == sizeof(__u64)
                         ? read_variable(scratch, layout->input_location, sizeof(__u64))
                         : read_variable(scratch, layout->input_location, sizeof(__u32));
    if (location < GCC_FIRST_REAL_LOCATION && gcc->ordinary_count <= GCC_STARTING_MAPS) {
      return add_no_subject(PP_STARTING_UP);
    }
    add_include_chain(scratch, gcc, location);
  } else {
    __u64 pass = read_variable(scratch, layout->current_pass, sizeof(__u64));
    if (pass != 0) {
      add_pass(scratch, gcc, pass);
    }
    __u64 function = read_variable(scratch, layout->current_function_decl, sizeof(__u64));
    if (function != 0) {
      add_gcc_function(function);
    }
  }
  if (scratch->bytes == 0) {
    add_no_subject(state == layout->offsets.finished_state ? PP_FINISHING : PP_BETWEEN_SUBJECTS);
  }
  return 0;
}
