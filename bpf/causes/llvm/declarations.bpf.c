// Reads the qualified name of one of clang's declarations.
#include "steps.bpf.h"

#define DECL_WORDS 6
#define KIND_MASK 0x7f

// The low bits of a clang::DeclarationName say what the rest points to.
enum name_tag {
  TAG_IDENTIFIER = 0,
  TAG_CONSTRUCTOR = 3,
  TAG_DESTRUCTOR = 4,
  TAG_CONVERSION = 5,
  TAG_OPERATOR = 6,
  TAG_MASK = 7,
};

// These give fields of the declaration whose start is in the state's words.
static __always_inline __u64 field_at(const struct llvm_state* state, __u64 offset) {
  barrier_var(offset);
  return state->words[offset / sizeof(__u64) & 7] >> (offset % sizeof(__u64) * 8);
}

static __always_inline __u64 kind_of(const struct llvm_state* state,
                                     const struct pp_clang_offsets* offsets) {
  return field_at(state, offsets->decl_kind) & KIND_MASK;
}

static __always_inline bool is_among(__u64 kind, const struct pp_clang_kinds* kinds) {
  return kinds->first <= kind && kind <= kinds->last;
}

// Adds a DeclarationName. `plain` and `unnamed` are the pp_clang_name to give if it is an
// identifier, and if it is empty.
static __always_inline void add_name(struct cause_scratch* scratch, struct llvm_state* state,
                                     const struct pp_clang_offsets* offsets, __u32 kind,
                                     __u32 detail, __u64 plain, __u64 unnamed) {
  __u64 name = field_at(state, offsets->decl_name);
  __u64 tag = name & TAG_MASK;
  __u64 number = name == 0 ? unnamed : PP_CLANG_OTHER_NAME;
  __u64 text = 0;
  if (name != 0 && tag == TAG_IDENTIFIER) {
    // The table's entry has the length, a pointer back to the identifier, and then the text.
    text = peek_word(state, name + offsets->identifier_entry) + 2 * sizeof(__u64);
    if (!peek_words(state, text - 2 * sizeof(__u64), 2) || state->words[1] != name) {
      fail_causes(scratch);
    }
    number = plain;
  } else if (tag == TAG_OPERATOR) {
    number = PP_CLANG_OPERATOR + peek(state, name - tag, 1);
  } else if (tag >= TAG_CONSTRUCTOR && tag <= TAG_CONVERSION) {
    number = PP_CLANG_CONSTRUCTOR + tag - TAG_CONSTRUCTOR;
  }
  add_cause(kind, detail, number, text, state->words[0]);
}

__weak __noinline int add_clang_scope(void) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct llvm_state* state = find_llvm_state();
  const struct pp_clang_layout* clang =
      scratch != NULL ? find_layout(scratch, PP_PART_CLANG) : NULL;
  if (state == NULL || clang == NULL || scratch->has_failed) {
    return 0;
  }
  const struct pp_clang_offsets* offsets = &clang->offsets;
  __u64 context = state->walk.context;
  if ((context & TAG_MASK) != 0) {
    // It is defined outside its scope. This points to the scope and then to where it is written.
    context = peek_word(state, context & ~(__u64)TAG_MASK);
  }
  __u64 kind = peek(state, context + offsets->context_kind, 1) & KIND_MASK;
  const struct pp_clang_kinds* kinds = is_among(kind, &offsets->space)      ? &offsets->space
                                       : is_among(kind, &offsets->record)   ? &offsets->record
                                       : is_among(kind, &offsets->function) ? &offsets->function
                                       : is_among(kind, &offsets->linkage)  ? &offsets->linkage
                                       : is_among(kind, &offsets->exported) ? &offsets->exported
                                                                            : &offsets->unit;
  __u64 declaration = context - kinds->context;
  if (!peek_words(state, declaration, DECL_WORDS) || kind_of(state, offsets) != kind ||
      !is_among(kind, kinds)) {
    fail_causes(scratch);
    return 0;
  }
  state->walk.context = field_at(state, offsets->decl_context);
  if (kind == offsets->unit.first || kind == offsets->linkage.first ||
      kind == offsets->exported.first) {
    return kind != offsets->unit.first;
  }
  bool is_namespace = kind == offsets->space.first;
  bool is_inline =
      is_namespace && (peek(state, declaration + offsets->namespace_inline_bit / 8, 1) >>
                           offsets->namespace_inline_bit % 8 &
                       1) != 0;
  add_name(scratch, state, offsets, PP_CAUSE_SCOPE, 0,
           is_inline ? PP_CLANG_INLINE_NAMESPACE : PP_CLANG_IDENTIFIER,
           is_namespace ? PP_CLANG_ANONYMOUS_NAMESPACE : PP_CLANG_UNNAMED_CLASS);
  return 1;
}

__weak __noinline int add_unqualified_name(__u64 declaration, __u32 kind, __u32 detail) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct llvm_state* state = find_llvm_state();
  const struct pp_clang_layout* clang =
      scratch != NULL ? find_layout(scratch, PP_PART_CLANG) : NULL;
  if (state == NULL || clang == NULL ||
      !read_bytes(scratch, state->words, DECL_WORDS * sizeof(__u64), declaration)) {
    return 0;
  }
  const struct pp_clang_offsets* offsets = &clang->offsets;
  bool is_function = is_among(kind_of(state, offsets), &offsets->function);
  if (kind == PP_CAUSE_FUNCTION && !is_function) {
    return 0;  // Code is being generated for a variable.
  }
  if (kind == PP_CAUSE_TEMPLATE &&
      (is_function != (detail == PP_TEMPLATE_FUNCTION) ||
       is_among(kind_of(state, offsets), &offsets->record) != (detail == PP_TEMPLATE_CLASS))) {
    fail_causes(scratch);
    return 0;
  }
  // A template that needs itself, with other arguments, is added once.
  __u64 location = (__u32)field_at(state, offsets->decl_location);
  __u64 name = field_at(state, offsets->decl_name);
  if (location == state->walk.location && name == state->walk.name) {
    return 0;
  }
  state->walk.location = location;
  state->walk.name = name;
  state->walk.context = field_at(state, offsets->decl_context);
  add_name(scratch, state, offsets, kind, detail, PP_CLANG_IDENTIFIER, PP_CLANG_UNNAMED_CLASS);
  return 1;
}
