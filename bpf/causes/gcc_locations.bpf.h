// Turns one of gcc's locations into a file, a line and the chain of files that include it.
//
// A location is a number. The line table has an array of ordinary maps, sorted by their first
// locations. Each covers a stretch of one file, and holds the location of the #include that led
// there. Higher numbers belong to macro expansions, whose maps are sorted downwards and hold the
// location where the macro was used. The highest are indexes into a table of "ad hoc" locations.
#pragma once

#include "gcc_state.bpf.h"

#define GCC_FIRST_REAL_LOCATION 2  // Before it come "unknown" and "built in".
#define GCC_MAX_MAPS (1 << 26)
#define GCC_SEARCH_STEPS 27
#define GCC_MAX_MACRO_DEPTH 64
#define GCC_MAX_INCLUDE_DEPTH 200  // gcc's own default limit.
#define GCC_STARTING_MAPS 4

// Returns false if there is no table yet.
static __always_inline bool load_line_table(struct cause_scratch* scratch, struct gcc_state* gcc,
                                            __u64 table) {
  const struct pp_gcc_offsets* offsets = &gcc->layout.offsets;
  if (table == 0 || !read_block(scratch, gcc, table, offsets->table_bytes)) {
    return false;
  }
  gcc->ordinary_maps = block_word(gcc, offsets->table_ordinary_maps);
  gcc->ordinary_count = block_location(gcc, offsets->table_ordinary_count);
  gcc->macro_maps = block_word(gcc, offsets->table_macro_maps);
  gcc->macro_count = block_location(gcc, offsets->table_macro_count);
  gcc->adhoc_data = block_word(gcc, offsets->table_adhoc_data);
  if (gcc->ordinary_count > GCC_MAX_MAPS || gcc->macro_count > GCC_MAX_MAPS) {
    fail_causes(scratch);
  }
  return gcc->ordinary_count != 0;
}

struct map_search {
  __u64 location;
  __u64 maps;
  __u32 map_bytes;
  __u32 is_descending;
};

// Narrows [low, high] to the first map that starts after the location, or, if the maps are sorted
// downwards, to the first that does not.
static long halve_maps(__u32 step, struct map_search* search) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct gcc_state* gcc = find_gcc_state();
  if (scratch == NULL || gcc == NULL || gcc->low >= gcc->high) {
    return 1;
  }
  __u64 middle = (gcc->low + gcc->high) / 2;
  __u64 start = read_location(scratch, gcc, search->maps + middle * search->map_bytes);
  if ((start > search->location) == search->is_descending) {
    gcc->low = middle + 1;
  } else {
    gcc->high = middle;
  }
  return 0;
}

static __always_inline __u64 search_maps(struct gcc_state* gcc, struct map_search* search,
                                         __u64 count) {
  gcc->low = 0;
  gcc->high = count;
  bpf_loop(GCC_SEARCH_STEPS, halve_maps, search, 0);
  return gcc->low;
}

// Replaces the location in `included_from` by the place where its macro was used, or by the plain
// location of an ad hoc one. Returns 0 once it is an ordinary location, or if it cannot be.
__weak __noinline int unwrap_gcc_location(void) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct gcc_state* gcc = find_gcc_state();
  if (scratch == NULL || gcc == NULL || scratch->has_failed) {
    return 0;
  }
  const struct pp_gcc_offsets* offsets = &gcc->layout.offsets;
  __u64 location = gcc->included_from;
  __u64 address =
      gcc->adhoc_data + (location & offsets->last_plain_location) * offsets->adhoc_bytes;
  if (location < offsets->first_macro_location) {
    return 0;
  }
  if (location <= offsets->last_plain_location) {
    struct map_search search = {location, gcc->macro_maps, offsets->macro_bytes, true};
    __u64 index = search_maps(gcc, &search, gcc->macro_count);
    if (index >= gcc->macro_count) {
      return 0;
    }
    address = gcc->macro_maps + index * offsets->macro_bytes + offsets->macro_expansion;
  }
  gcc->included_from = read_location(scratch, gcc, address);
  return 1;
}

// Leaves the ordinary map that holds the location in the block.
static __always_inline bool read_ordinary_map(struct cause_scratch* scratch, struct gcc_state* gcc,
                                              __u64 location) {
  __u64 bytes = gcc->layout.offsets.ordinary_bytes;
  __u64 hint = location * 0x9e3779b97f4a7c15ULL >> 54;
  barrier_var(hint);
  hint &= GCC_MAP_HINTS - 1;
  __u64 index = gcc->map_hints[hint];
  // A wrong hint may lead to a page of a precompiled header that has not been loaded.
  __u64 pair_bytes = 2 * bytes & (GCC_BLOCK_BYTES - 1);
  if (index + 1 < gcc->ordinary_count &&
      bpf_probe_read_user(gcc->block, pair_bytes, (void*)(gcc->ordinary_maps + index * bytes)) ==
          0 &&
      block_location(gcc, 0) <= location && location < block_location(gcc, bytes)) {
    return true;
  }
  struct map_search search = {location, gcc->ordinary_maps, bytes, false};
  index = search_maps(gcc, &search, gcc->ordinary_count) - 1;
  gcc->map_hints[hint] = index;
  return index < gcc->ordinary_count &&
         read_block(scratch, gcc, gcc->ordinary_maps + index * bytes, bytes);
}

// Sets the state's `file`, `line`, `included_from` and `reason`. Returns 0 if the location is in no
// file, as that of a built-in declaration is not.
__weak __noinline int look_up_gcc_location(__u64 location) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct gcc_state* gcc = find_gcc_state();
  if (scratch == NULL || gcc == NULL) {
    return 0;
  }
  const struct pp_gcc_offsets* offsets = &gcc->layout.offsets;
  gcc->included_from = location;
  if (location >= offsets->first_macro_location) {
    for (int depth = 0; depth < GCC_MAX_MACRO_DEPTH && unwrap_gcc_location(); depth++) {
    }
  }
  location = gcc->included_from;
  if (location < GCC_FIRST_REAL_LOCATION || location >= offsets->first_macro_location ||
      !read_ordinary_map(scratch, gcc, location)) {
    return 0;
  }
  __u64 column_bits = block_byte(gcc, offsets->ordinary_column_bits);
  gcc->file = block_word(gcc, offsets->ordinary_file);
  gcc->line = block_u32(gcc, offsets->ordinary_line) +
              ((location - block_location(gcc, 0)) >> (column_bits & 63));
  gcc->included_from = block_location(gcc, offsets->ordinary_included_from);
  gcc->reason = block_byte(gcc, offsets->ordinary_reason);
  if (gcc->file == 0 || gcc->reason > offsets->module_reason) {
    fail_causes(scratch);
  }
  return !scratch->has_failed;
}

// Adds the file that was last looked up, and looks up the one that includes it.
static long add_including_file(void) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct gcc_state* gcc = find_gcc_state();
  if (scratch == NULL || gcc == NULL) {
    return 1;
  }
  __u32 kind =
      gcc->reason == gcc->layout.offsets.module_reason ? PP_GCC_MODULE : PP_GCC_SOURCE_FILE;
  if (!add_cause(PP_CAUSE_FILE, kind, gcc->line, gcc->file, UNTIL_ZERO) ||
      gcc->included_from == 0) {
    return 1;
  }
  if (!look_up_gcc_location(gcc->included_from)) {
    fail_causes(scratch);
    return 1;
  }
  return 0;
}

// A header that -include names is included by "<command-line>", and not by the main source. The
// table starts with the main source, "<built-in>" and "<command-line>", unless a precompiled header
// has replaced it. In that case the names are other strings, and nothing is added.
static __always_inline void add_main_source(struct cause_scratch* scratch, struct gcc_state* gcc) {
  const struct pp_gcc_offsets* offsets = &gcc->layout.offsets;
  __u64 bytes = offsets->ordinary_bytes;
  __u64 count = gcc->ordinary_count < GCC_STARTING_MAPS ? gcc->ordinary_count : GCC_STARTING_MAPS;
  char first = 0;
  bpf_probe_read_user(&first, 1, (void*)gcc->file);
  if (first != '<' || !read_block(scratch, gcc, gcc->ordinary_maps, count * bytes)) {
    return;
  }
  for (__u64 at = 1; at < GCC_STARTING_MAPS && at < count; at++) {
    if (block_word(gcc, at * bytes + offsets->ordinary_file) == gcc->file) {
      add_cause(PP_CAUSE_FILE, PP_GCC_SOURCE_FILE, 0, block_word(gcc, offsets->ordinary_file),
                UNTIL_ZERO);
      return;
    }
  }
}

// Adds the file that holds the location, and each file that includes it, up to the main source.
static __always_inline void add_include_chain(struct cause_scratch* scratch, struct gcc_state* gcc,
                                              __u64 location) {
  if (!look_up_gcc_location(location)) {
    return;
  }
  bpf_loop(GCC_MAX_INCLUDE_DEPTH + 1, add_including_file, NULL, 0);
  if (gcc->included_from != 0) {
    fail_causes(scratch);
  } else {
    add_main_source(scratch, gcc);
  }
}
