// Reads the Python frames of the sampled thread. userspace/runtimes/runtime_frames.h explains how
// they get into the stack, and ../causes/reader.bpf.h has the rules for a reader.
#include "../causes/reader.bpf.h"
#include "bpf/threads.bpf.h"
#include "python_layout.h"

#define MAX_THREADS 1024
#define MAX_FRAMES 4096
#define MAX_LINE_TABLE_BYTES 65536
#define TABLE_CHUNK_BYTES 256
#define KNOWN_LINES 1024
// Room for one more frame with two new texts, and for the items that end the list.
#define FRAME_ROOM (3 * PP_CAUSE_TEXT_BYTES + 8 * sizeof(struct pp_cause_item))
#define LINE_HASH_MULTIPLIER 0x9e3779b97f4a7c15ULL

// A search through a code object's table of locations, whose format CPython's locations.md gives.
struct line_search {
  __u64 table;
  __u64 table_bytes;
  __u64 wanted;  // The number of an instruction.
  __u64 end;     // The first instruction after the current entry's.
  __s64 line;
  __u64 is_in_delta;  // The next byte is part of a number that changes the line.
  __u64 delta;
  __u64 shift;
  __u8 chunk[TABLE_CHUNK_BYTES];
};

struct python_walk {
  struct pp_python_layout layout;  // With the addresses of this process.
  __u64 interpreter;
  __u64 thread;
  __u64 c_frame;
  __u64 frame;
  __u64 file;
  __u64 is_full;
  struct line_search search;
  // Most frames are where they were at the last sample, so their lines need no new search.
  struct {
    __u64 hash;
    __u64 line;
  } lines[KNOWN_LINES];
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct python_walk);
} python_walks SEC(".maps");

static __always_inline struct python_walk* find_python_walk(void) {
  __u32 zero = 0;
  return bpf_map_lookup_elem(&python_walks, &zero);
}

static long read_table_byte(__u32 index) {
  struct python_walk* walk = find_python_walk();
  if (walk == NULL || index >= walk->search.table_bytes) {
    return 1;
  }
  struct line_search* search = &walk->search;
  if (index % TABLE_CHUNK_BYTES == 0) {
    __u64 bytes = search->table_bytes - index;
    barrier_var(bytes);
    if (bytes > TABLE_CHUNK_BYTES) {
      bytes = TABLE_CHUNK_BYTES;
    }
    if (bpf_probe_read_user(search->chunk, bytes, (void*)search->table + index) != 0) {
      search->line = 0;
      return 1;
    }
  }
  __u64 byte = search->chunk[index % TABLE_CHUNK_BYTES];
  // Only the first byte of an entry has its top bit set.
  if ((byte & 0x80) != 0) {
    if (search->end > search->wanted) {
      return 1;
    }
    __u64 form = byte >> 3 & 15;
    search->end += (byte & 7) + 1;
    search->line += form >= 10 && form <= 12 ? form - 10 : 0;
    search->is_in_delta = form == 13 || form == 14;
    search->delta = search->shift = 0;
  } else if (search->is_in_delta) {
    search->delta |= (byte & 63) << (search->shift & 63);
    search->shift += 6;
    if ((byte & 64) == 0) {
      search->line += (search->delta & 1) != 0 ? -(search->delta >> 1) : search->delta >> 1;
      search->is_in_delta = 0;
    }
  }
  return 0;
}

// Returns 0 if the line is not known.
__weak __noinline __u64 python_line(__u64 code, __u64 instruction) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct python_walk* walk = find_python_walk();
  if (scratch == NULL || walk == NULL) {
    return 0;
  }
  const struct pp_python_offsets* offsets = &walk->layout.offsets;
  struct line_search* search = &walk->search;
  __u64 table = read_word(scratch, code + offsets->code_lines);
  search->table = table + offsets->bytes_data;
  search->table_bytes = read_word(scratch, table + offsets->bytes_size);
  search->line = read_u32(scratch, code + offsets->code_first_line);
  search->wanted = instruction;
  search->end = search->is_in_delta = 0;
  __u64 hash = (scratch->process ^ code) * LINE_HASH_MULTIPLIER;
  hash = (hash ^ table ^ search->table_bytes << 48) * LINE_HASH_MULTIPLIER;
  hash = (hash ^ instruction ^ search->line << 32) * LINE_HASH_MULTIPLIER;
  __u64 slot = hash >> 40 & (KNOWN_LINES - 1);
  if (walk->lines[slot].hash != hash) {
    bpf_loop(MAX_LINE_TABLE_BYTES, read_table_byte, NULL, 0);
    walk->lines[slot].hash = hash;
    walk->lines[slot].line = search->end > search->wanted ? search->line : 0;
  }
  return walk->lines[slot].line;
}

__weak __noinline int add_python_text(__u32 kind, __u64 number, __u64 text) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct python_walk* walk = find_python_walk();
  if (scratch == NULL || walk == NULL) {
    return 0;
  }
  const struct pp_python_offsets* offsets = &walk->layout.offsets;
  // From its lowest bit, the state has 2 bits for interning, 3 for the width, "compact" and
  // "ASCII".
  __u32 state = read_u32(scratch, text + offsets->text_state);
  __u32 width = state >> 2 & 7;
  __u64 bytes = read_word(scratch, text + offsets->text_length) * width;
  if ((state & 32) == 0 || (width != 1 && width != 2 && width != 4)) {
    fail_causes(scratch);
    return 0;
  }
  text += (state & 64) != 0 ? offsets->text_ascii_data : offsets->text_other_data;
  return add_cause(kind, width, number, text,
                   bytes < PP_CAUSE_TEXT_BYTES ? bytes : PP_CAUSE_TEXT_BYTES);
}

__weak __noinline int add_python_frame(__u64 frame, __u32 owner) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct python_walk* walk = find_python_walk();
  if (scratch == NULL || walk == NULL) {
    return 0;
  }
  const struct pp_python_offsets* offsets = &walk->layout.offsets;
  __u64 code = read_word(scratch, frame + offsets->frame_code);
  if (read_word(scratch, code + offsets->object_type) != walk->layout.code_type) {
    fail_causes(scratch);
    return 0;
  }
  // An instruction has two bytes.
  __s64 instruction = (__s64)(read_word(scratch, frame + offsets->frame_instruction) - code -
                              offsets->code_instructions) >>
                      1;
  // A traceback too leaves out a frame that has yet to begin.
  if (owner != offsets->owner_generator &&
      instruction < (__s64)read_u32(scratch, code + offsets->code_first_traceable)) {
    return 0;
  }
  __u64 file = read_word(scratch, code + offsets->code_file);
  if (file != walk->file) {
    walk->file = file;
    add_python_text(PP_PYTHON_FILE, 0, file);
  }
  __u64 line = python_line(code, instruction > 0 ? instruction : 0);
  return add_python_text(PP_PYTHON_FUNCTION, line, read_word(scratch, code + offsets->code_name));
}

static __always_inline __u8 read_byte(struct cause_scratch* scratch, __u64 address) {
  __u8 byte = 0;
  read_bytes(scratch, &byte, sizeof(byte), address);
  return byte;
}

static long visit_frame(void) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct python_walk* walk = find_python_walk();
  if (scratch == NULL || walk == NULL || walk->frame == 0 || scratch->has_failed) {
    return 1;
  }
  const struct pp_python_offsets* offsets = &walk->layout.offsets;
  __u64 frame = walk->frame;
  walk->frame = read_word(scratch, frame + offsets->frame_previous);
  __u32 owner = read_byte(scratch, frame + offsets->frame_owner);
  if (offsets->frame_is_entry == 0 && owner == offsets->owner_c_stack) {
    add_cause(PP_PYTHON_LOOP, 0, frame, 0, 0);
    return walk->is_full != 0;
  }
  if (scratch->bytes < PP_CAUSE_BYTES - FRAME_ROOM) {
    add_python_frame(frame, owner);
  } else if (!walk->is_full) {
    walk->is_full = 1;
    add_cause(PP_PYTHON_MORE, 0, 0, 0, 0);
  }
  if (offsets->frame_is_entry != 0 && read_byte(scratch, frame + offsets->frame_is_entry) != 0) {
    add_cause(PP_PYTHON_LOOP, 0, walk->c_frame, 0, 0);
    walk->c_frame = read_word(scratch, walk->c_frame + offsets->c_frame_previous);
    return walk->is_full != 0;
  }
  return 0;
}

// Stops at a state of the current thread that has a frame. Python's id for a thread is that of
// pthread_self().
static long visit_thread(void) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct python_walk* walk = find_python_walk();
  if (scratch == NULL || walk == NULL || (walk->thread | walk->interpreter) == 0) {
    return 1;
  }
  const struct pp_python_offsets* offsets = &walk->layout.offsets;
  __u64 thread = walk->thread;
  if (thread == 0) {
    walk->thread = read_word(scratch, walk->interpreter + offsets->interpreter_threads);
    walk->interpreter = read_word(scratch, walk->interpreter + offsets->interpreter_next);
    return 0;
  }
  walk->thread = read_word(scratch, thread + offsets->thread_next);
  if (is_id_of_thread(read_word(scratch, thread + offsets->thread_id), scratch->thread_pointer)) {
    walk->c_frame = read_word(scratch, thread + offsets->thread_frame);
    walk->frame = offsets->has_c_frames ? read_word(scratch, walk->c_frame + offsets->c_frame_frame)
                                        : walk->c_frame;
  }
  return walk->frame != 0;
}

__weak __noinline int read_python_frames(void) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct python_walk* walk = find_python_walk();
  const struct pp_python_layout* layout =
      scratch != NULL ? find_layout(scratch, PP_PART_PYTHON) : NULL;
  if (layout == NULL || walk == NULL) {
    return 0;
  }
  walk->layout = *layout;
  walk->layout.runtime += scratch->images[PP_PART_PYTHON].bias;
  walk->layout.code_type += scratch->images[PP_PART_PYTHON].bias;
  walk->thread = walk->frame = walk->file = walk->is_full = 0;
  walk->interpreter =
      read_word(scratch, walk->layout.runtime + layout->offsets.runtime_interpreters);
  bpf_loop(MAX_THREADS, visit_thread, NULL, 0);
  bpf_loop(MAX_FRAMES, visit_frame, NULL, 0);
  return 0;
}
