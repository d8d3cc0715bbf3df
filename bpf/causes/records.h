// What the readers of compilers' memory and userspace exchange. Both sides compile this file.
// userspace/causes/compiler.h explains how the pieces fit together.
#pragma once

#include "../records.h"

enum pp_cause_limits {
  PP_MAX_COMPILER_FILES = 512,
  PP_LAYOUT_BYTES = 512,
  PP_CAUSE_BYTES = 16384,      // All the items of one sample, with their texts.
  PP_CAUSE_TEXT_BYTES = 1024,  // One text. A longer one makes the sample unreadable.
  PP_CAUSE_TEXT_SLOTS = 2048,  // How many texts each CPU remembers having sent.
};

// A piece of a compiler that has a layout of its own. One file may hold several: a statically
// linked clang holds both PP_PART_LLVM and PP_PART_CLANG.
enum pp_compiler_part {
  PP_PART_GCC,
  PP_PART_LLVM,
  PP_PART_CLANG,
  PP_PART_PYTHON,  // It gives frames, not subjects. See userspace/runtimes/runtime_frames.h.
  PP_COMPILER_PARTS,
  PP_PART_HOTSPOT = PP_COMPILER_PARTS,  // BPF has no reader for it.
};

// Identifies one version of a compiler's file. The device and the upper half of the inode number
// are left out, because stat() and the kernel disagree about them on overlayfs and btrfs. That also
// lets a new container's copy of a known image be recognized from its first sample.
struct pp_compiler_key {
  __u64 change_time;
  __u64 size;
  __u64 inode;  // The lower half.
};
PP_ASSERT_SIZE(pp_compiler_key, 24);

// What userspace has learned about a compiler's file.
struct pp_compiler {
  __u64 code_offset;    // Where the first executable segment's first page is in the file,
  __u64 code_address;   // and its ELF address. A mapping of that page gives the load bias.
  __u32 parts;          // A bit for each pp_compiler_part that the file holds.
  __u32 unknown_parts;  // Those of them that cannot be read. Their layout is a text that says why.
  __u64 layouts[PP_COMPILER_PARTS][PP_LAYOUT_BYTES / sizeof(__u64)];
};
PP_ASSERT_SIZE(pp_compiler, 2072);

// Within each of the first four kinds, a reader adds the innermost item first.
enum pp_cause_kind {
  // A file being parsed. `number` is the line of this file at which the file that was added just
  // before it is included. For the innermost file it is ignored.
  PP_CAUSE_FILE,
  PP_CAUSE_TEMPLATE,  // Its unqualified name. `detail` is a pp_template_kind.
  PP_CAUSE_FUNCTION,  // Its unqualified name.
  PP_CAUSE_PASS,      // `detail` is the reader's own.
  // The next three describe the latest template or function.
  PP_CAUSE_SCOPE,      // A class, namespace or function that encloses it, innermost first.
  PP_CAUSE_SOURCE,     // The file in which it is declared. `number` is the line.
  PP_CAUSE_ARGUMENTS,  // A piece of its template arguments, in the reader's own form.
  // There is no subject, and every other item is ignored. `detail` is a pp_no_subject.
  PP_CAUSE_NONE,
  PP_CAUSE_OWN,  // A reader may give this and higher numbers meanings of its own.
};

enum pp_template_kind {
  PP_TEMPLATE_OTHER,
  PP_TEMPLATE_CLASS,
  PP_TEMPLATE_FUNCTION,
};

enum pp_no_subject {
  PP_UNREADABLE,        // A read failed, or what was read did not pass a check.
  PP_UNKNOWN_COMPILER,  // The item's text says why.
  PP_STARTING_UP,
  PP_FINISHING,  // It has compiled everything, and is writing debug information or the like.
  PP_EXITING,
  PP_BETWEEN_SUBJECTS,  // The compiler is at work, but on no file, template, function or pass.
  PP_OUTSIDE_LLVM,      // In rustc's own front end, for example.
  PP_NOT_RECOGNIZED,    // Its file is still being looked at, is not yet mapped, or exports nothing.
};

// One fact about a sample. A text is sent once and then referred to by its slot: each CPU has
// PP_CAUSE_TEXT_SLOTS slots, and userspace keeps a copy of what is in each.
struct pp_cause_item {
  __u8 kind;
  __u8 detail;
  __u16 slot;        // 0 if the item has no text.
  __u32 text_bytes;  // If not 0, the slot's new text follows, padded to a multiple of 8 bytes.
  __u64 number;
};
PP_ASSERT_SIZE(pp_cause_item, 16);
