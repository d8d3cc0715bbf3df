// How to read one CPython's frames. The recognizer, the BPF reader and userspace compile this file.
#pragma once

#include "../causes/records.h"

// What is the same in every build of one minor version. scripts/python-layout derives it from
// CPython's own headers. Unless a comment says otherwise, each is the offset of a field in bytes.
struct pp_python_offsets {
  __u16 runtime_interpreters;
  __u16 interpreter_next;
  __u16 interpreter_threads;
  __u16 thread_next;
  __u16 thread_id;
  __u16 thread_frame;  // If `has_c_frames`, it points to a _PyCFrame, and else to the frame itself.
  __u16 has_c_frames;
  __u16 c_frame_frame;
  __u16 c_frame_previous;

  __u16 frame_code;
  __u16 frame_previous;
  __u16 frame_instruction;
  __u16 frame_owner;
  // The flag of the first frame that a call from C runs. It is 0 in the versions that instead put a
  // frame of their own before that one, on the C stack.
  __u16 frame_is_entry;
  __u16 owner_generator;  // These two are values of the owner.
  __u16 owner_c_stack;

  __u16 object_type;
  __u16 code_file;
  __u16 code_name;
  __u16 code_first_line;
  __u16 code_lines;
  __u16 code_first_traceable;
  __u16 code_instructions;
  __u16 bytes_size;
  __u16 bytes_data;
  __u16 text_length;
  __u16 text_state;
  __u16 text_ascii_data;
  __u16 text_other_data;
};

struct pp_python_layout {
  __u64 runtime;    // The ELF address of _PyRuntime,
  __u64 code_type;  // and of PyCode_Type.
  struct pp_python_offsets offsets;
};

// The reader adds the innermost frame first. The `detail` of a text is its bytes for each
// character.
enum pp_python_item {
  PP_PYTHON_FUNCTION = PP_CAUSE_OWN,  // Its qualified name. `number` is the line being run.
  PP_PYTHON_FILE,  // Of the functions that follow, until the next item of this kind.
  PP_PYTHON_MORE,  // There was no room for further frames.
  // One call of the interpreter's loop runs the functions since the last item of this kind.
  // `number` is an address within that call's native frame.
  PP_PYTHON_LOOP,
};
