// What the parts of gcc's reader share while they read one sample.
#pragma once

#include "reader.bpf.h"
// The layout needs the kernel's types first.
#include "gcc_layout.h"

#define GCC_BLOCK_BYTES 256
#define GCC_MAX_TEMPLATES 32
#define GCC_MAP_HINTS 1024

struct gcc_state {
  struct pp_gcc_layout layout;
  __u64 ordinary_maps;  // These five come from the line table.
  __u64 ordinary_count;
  __u64 macro_maps;
  __u64 macro_count;
  __u64 adhoc_data;
  __u64 low;  // The bounds of a binary search.
  __u64 high;
  __u64 file;  // These four describe the location that was last looked up.
  __u64 line;
  __u64 included_from;
  __u64 reason;
  __u64 level;  // The next tinst_level to visit, and how many have been.
  __u64 levels;
  __u64 outermost_location;
  __u64 latest_namespace;  // The innermost of the namespaces that were last added in this sample.
  __u64 is_in_namespaces;  // One has been added for the current declaration.
  __u64 templates[GCC_MAX_TEMPLATES];                // A ring of the latest levels' nodes.
  __u64 block[GCC_BLOCK_BYTES / sizeof(__u64) + 1];  // The structure that was last read.
  // The map in which a location was last found, by a hash of the location. A hint is always
  // checked, so it does not matter which process left it.
  __u32 map_hints[GCC_MAP_HINTS];
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct gcc_state);
} gcc_states SEC(".maps");

static __always_inline struct gcc_state* find_gcc_state(void) {
  __u32 zero = 0;
  return bpf_map_lookup_elem(&gcc_states, &zero);
}

// Reading a structure whole costs about as much as reading one of its fields.
static __always_inline bool read_block(struct cause_scratch* scratch, struct gcc_state* gcc,
                                       __u64 address, __u64 bytes) {
  barrier_var(bytes);
  return read_bytes(scratch, gcc->block, bytes & (GCC_BLOCK_BYTES - 1), address);
}

static __always_inline const void* in_block(const struct gcc_state* gcc, __u64 offset,
                                            __u64 alignment) {
  barrier_var(offset);
  return (const char*)gcc->block + (offset & (GCC_BLOCK_BYTES - alignment));
}

static __always_inline __u64 block_word(const struct gcc_state* gcc, __u64 offset) {
  return *(const __u64*)in_block(gcc, offset, sizeof(__u64));
}

static __always_inline __u32 block_u32(const struct gcc_state* gcc, __u64 offset) {
  return *(const __u32*)in_block(gcc, offset, sizeof(__u32));
}

static __always_inline __u8 block_byte(const struct gcc_state* gcc, __u64 offset) {
  return *(const __u8*)in_block(gcc, offset, 1);
}

// Locations have 32 bits up to gcc 14, and 64 from gcc 15.
static __always_inline __u64 block_location(const struct gcc_state* gcc, __u64 offset) {
  return gcc->layout.offsets.location_bytes == sizeof(__u64) ? block_word(gcc, offset)
                                                             : block_u32(gcc, offset);
}

static __always_inline __u64 read_location(struct cause_scratch* scratch,
                                           const struct gcc_state* gcc, __u64 address) {
  return gcc->layout.offsets.location_bytes == sizeof(__u64) ? read_word(scratch, address)
                                                             : read_u32(scratch, address);
}
