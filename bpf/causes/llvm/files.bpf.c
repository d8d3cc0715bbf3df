// Reads which file clang is parsing, and which file a source location is in.
//
// A location is an offset into one space in which every inclusion of a file and every expansion of
// a macro has a range. The SourceManager has a table of those ranges, in order.
#include "steps.bpf.h"

// clang allows 200 nested includes, and they are at the bottom of the preprocessor's stack. Above
// them it may be far deeper: it has a list of tokens for each method that is defined in a class.
#define MAX_LEXERS 256
#define MAX_MACRO_DEPTH 8
#define IS_EXPANSION (1U << 31)
// clang does not count lines as it goes. The line of an #include is known only this far into a
// file.
#define MAX_COUNTED_BYTES (64 << 10)

// A clang::SrcMgr::SLocEntry.
struct source_range {
  __u32 start;  // With IS_EXPANSION.
  __u32 unused;
  __u32 included_at;
  __u32 expanded_at;
  __u64 content;  // The ContentCache of a file, with flags in the low 3 bits.
};

// Reads `count` ranges into the state's words. The table's address and size are in `walk`.
static __always_inline const struct source_range* read_ranges(struct llvm_state* state, __u64 index,
                                                              __u32 count) {
  peek_words(state, state->walk.ranges + index * sizeof(struct source_range),
             count * sizeof(struct source_range) / sizeof(__u64));
  return (const struct source_range*)state->words;
}

static __always_inline int add_file_name(struct cause_scratch* scratch, struct llvm_state* state,
                                         const struct pp_clang_layout* clang, __u64 content,
                                         __u32 kind, __u64 line) {
  if (!peek_words(state, (content & ~7ULL) + clang->offsets.content_name, 2) ||
      state->words[0] == 0 || state->words[1] == 0) {
    fail_causes(scratch);
    return 0;
  }
  return add_cause(kind, 0, line, state->words[0], state->words[1]);
}

// Counts the newlines in the next buffer's worth of text. Returns 1 at the end, or on a fault.
static long count_newlines(void) {
  struct llvm_state* state = find_llvm_state();
  if (state == NULL || state->low >= state->high) {
    return 1;
  }
  __u64 bytes = state->high - state->low;
  bytes = bytes < sizeof(state->buffer) ? bytes : sizeof(state->buffer);
  barrier_var(bytes);
  if (bytes < sizeof(state->buffer)) {
    __builtin_memset(state->buffer, 0, sizeof(state->buffer));
  }
  if (bytes > sizeof(state->buffer) ||
      bpf_probe_read_user(state->buffer, bytes, (void*)state->low) != 0) {
    return 1;
  }
  const __u64 low_bits = 0x7f7f7f7f7f7f7f7fULL;
  __u64 counts = 0;  // Eight counters of a byte each.
#pragma unroll 4
  for (int at = 0; at < BUFFER_WORDS; at++) {
    __u64 word = state->buffer[at] ^ 0x0a0a0a0a0a0a0a0aULL;
    counts += ~(((word & low_bits) + low_bits) | word | low_bits) >> 7;
  }
  counts = (counts & 0x00ff00ff00ff00ffULL) + (counts >> 8 & 0x00ff00ff00ff00ffULL);
  state->word += counts * 0x0001000100010001ULL >> 48;
  state->low += bytes;
  return 0;
}

// The line on which the byte at `offset` in a lexer's text is, or 0 if that is not known.
__weak __noinline __u64 find_line(__u64 text_field, __u64 offset) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct llvm_state* state = find_llvm_state();
  if (scratch == NULL || state == NULL || offset > MAX_COUNTED_BYTES ||
      !peek_words(state, text_field, 2) || offset >= state->words[1] - state->words[0]) {
    return 0;
  }
  __u64 key = (state->words[0] + (offset << 47)) ^
              (scratch->process + scratch->memory + state->words[1]) * 0xff51afd7ed558ccdULL;
  struct line_hint* hint = &state->line_hints[hint_index(key)];
  if (hint->key != key) {
    state->low = state->words[0];
    state->high = state->low + offset;
    state->word = 1;
    bpf_loop(MAX_COUNTED_BYTES / sizeof(state->buffer), count_newlines, NULL, 0);
    *hint = (struct line_hint){key, state->low == state->high ? state->word : 0};
  }
  return hint->line;
}

// Adds the file of the lexer that the word at `field` points to. That of a macro has none.
__weak __noinline int add_lexer(__u64 field, __u64 preprocessor) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct llvm_state* state = find_llvm_state();
  const struct pp_clang_layout* clang =
      scratch != NULL ? find_layout(scratch, PP_PART_CLANG) : NULL;
  if (state == NULL || clang == NULL) {
    return 0;
  }
  __u64 lexer = peek_word(state, field);
  // While a lexer is being pushed or popped, it is in both places.
  if (lexer == 0 || lexer == state->walk.previous_lexer) {
    return 0;
  }
  state->walk.previous_lexer = lexer;
  // A lexer starts with its vtable, its preprocessor and its file's index in the table.
  if (!peek_words(state, lexer, 3) || state->words[1] != preprocessor ||
      (__u32)state->words[2] >= state->walk.range_count) {
    fail_causes(scratch);
    return 0;
  }
  const struct source_range* range = read_ranges(state, (__u32)state->words[2], 1);
  if ((range->start & IS_EXPANSION) != 0) {
    return 0;  // The lexer of a _Pragma.
  }
  __u64 content = range->content;
  __u64 offset = state->walk.include_location - range->start;
  state->walk.include_location = range->included_at;
  return add_file_name(scratch, state, clang, content, PP_CAUSE_FILE,
                       find_line(lexer + clang->offsets.lexer_text, offset));
}

__weak __noinline int add_clang_files(__u64 preprocessor) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct llvm_state* state = find_llvm_state();
  const struct pp_clang_layout* clang =
      scratch != NULL ? find_layout(scratch, PP_PART_CLANG) : NULL;
  if (state == NULL || clang == NULL) {
    return 0;
  }
  add_lexer(preprocessor + clang->offsets.preprocessor_lexer, preprocessor);
  __u64 step = clang->offsets.stack_entry_bytes;
  if (!peek_words(state, preprocessor + clang->offsets.preprocessor_stack, 2) ||
      state->words[1] < state->words[0] || (state->words[1] - state->words[0]) % step != 0) {
    fail_causes(scratch);
    return 0;
  }
  state->walk.stack_start = state->words[0];
  __u64 limit = state->words[0] + MAX_LEXERS * step;
  state->walk.stack_end = state->words[1] < limit ? state->words[1] : limit;
  for (int at = 0; at < MAX_LEXERS && state->walk.stack_end > state->walk.stack_start; at++) {
    state->walk.stack_end -= step;
    add_lexer(state->walk.stack_end + clang->offsets.stack_entry_lexer, preprocessor);
  }
  return 0;
}

// Halves the search for the last range that starts at or before the location. Returns 1 when one
// range is left.
static long halve_search(__u32 round, __u64* location) {
  struct llvm_state* state = find_llvm_state();
  if (state == NULL || state->high - state->low <= 1) {
    return 1;
  }
  __u64 middle = (state->low + state->high) / 2;
  __u32 start = peek(state, state->walk.ranges + middle * sizeof(struct source_range), 4);
  if ((start & ~IS_EXPANSION) <= *location) {
    state->low = middle;
  } else {
    state->high = middle;
  }
  return 0;
}

// Leaves the range that holds a location at the start of the state's words.
__weak __noinline int find_source_range(__u64 location) {
  struct llvm_state* state = find_llvm_state();
  if (state == NULL) {
    return 0;
  }
  // The hint may be from another process. It is used only if this table bears it out.
  __u32* hint = &state->entry_hints[hint_index(location)];
  if (*hint + 1ULL < state->walk.range_count) {
    const struct source_range* ranges = read_ranges(state, *hint, 2);
    if ((ranges[0].start & ~IS_EXPANSION) <= location &&
        location < (ranges[1].start & ~IS_EXPANSION)) {
      return 0;
    }
  }
  state->low = 0;
  state->high = state->walk.range_count;
  bpf_loop(32, halve_search, &location, 0);
  *hint = state->low;
  read_ranges(state, state->low, 1);
  return 0;
}

__weak __noinline int add_clang_source(__u32 location) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct llvm_state* state = find_llvm_state();
  const struct pp_clang_layout* clang =
      scratch != NULL ? find_layout(scratch, PP_PART_CLANG) : NULL;
  if (state == NULL || clang == NULL) {
    return 0;
  }
  const struct source_range* range = (const struct source_range*)state->words;
  for (int depth = 0; depth < MAX_MACRO_DEPTH; depth++) {
    location &= ~IS_EXPANSION;
    if (location == 0 || location >= state->walk.location_limit) {
      return 0;
    }
    find_source_range(location);
    if ((range->start & IS_EXPANSION) == 0) {
      return add_file_name(scratch, state, clang, range->content, PP_CAUSE_SOURCE, 0);
    }
    location = range->expanded_at;
  }
  return 0;
}
