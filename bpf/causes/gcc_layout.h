// How to read one gcc's memory. Both the recognizer and the BPF reader compile this file.
#pragma once

#include "records.h"

// What is the same in every build of one major version. scripts/gcc-layout derives it from gcc's
// own headers. Unless a comment says otherwise, each is the offset of a field in bytes.
struct pp_gcc_offsets {
  __u64 last_plain_location;   // MAX_LOCATION_T. Greater ones index the table of ad hoc data.
  __u64 first_macro_location;  // LINE_MAP_MAX_LOCATION.
  __u16 location_bytes;        // The size of a location_t, and of the counts of maps.

  __u16 table_bytes;  // How much of a line_maps holds the fields below.
  __u16 table_ordinary_maps;
  __u16 table_ordinary_count;
  __u16 table_macro_maps;
  __u16 table_macro_count;
  __u16 table_adhoc_data;
  __u16 adhoc_bytes;  // Each kind of entry starts with its location.
  __u16 ordinary_bytes;
  __u16 ordinary_reason;
  __u16 ordinary_column_bits;
  __u16 ordinary_file;
  __u16 ordinary_line;
  __u16 ordinary_included_from;
  __u16 macro_bytes;
  __u16 macro_expansion;
  __u16 module_reason;  // The value of LC_MODULE.

  __u16 level_declaration;  // In a tinst_level, which starts with a pointer to the next one out.
  __u16 level_location;

  __u16 declaration_location;  // A tree node starts with its code, in 16 bits.
  __u16 declaration_name;
  __u16 declaration_context;
  __u16 declaration_assembler_name;
  __u16 type_name;
  __u16 identifier_text;
  __u16 identifier_length;
  __u16 list_purpose;
  __u16 inline_namespace_bit;  // The number of a bit in the first word of a namespace.
  __u16 identifier_code;       // These five are values of tree_code.
  __u16 list_code;
  __u16 function_code;
  __u16 namespace_code;
  __u16 unit_code;

  __u16 pass_type;
  __u16 pass_name;
  __u16 symbol_table_state;
  __u16 finished_state;  // The value of FINISHED. PARSING is 0.
  __u16 unused[3];
};
PP_ASSERT_SIZE(pp_gcc_offsets, 96);

enum { PP_GCC_TREE_CODES = 512 };

struct pp_gcc_layout {
  // The ELF addresses of gcc's variables of these names.
  __u64 input_location;
  __u64 line_table;
  __u64 current_function_decl;
  __u64 current_pass;
  __u64 symtab;
  __u64 parse_in;             // 0 in lto1, which parses no source.
  __u64 current_tinst_level;  // This and the next are 0 except in cc1plus.
  __u64 at_eof;
  // A bit for each tree code. The front ends' codes depend on how gcc was configured.
  __u64 declaration_codes[PP_GCC_TREE_CODES / 64];
  __u64 type_codes[PP_GCC_TREE_CODES / 64];
  struct pp_gcc_offsets offsets;
};
PP_ASSERT_SIZE(pp_gcc_layout, 288);

// The `detail` of a PP_CAUSE_PASS is gcc's opt_pass_type.
enum pp_gcc_pass_type {
  PP_GCC_GIMPLE_PASS,
  PP_GCC_RTL_PASS,
  PP_GCC_SIMPLE_IPA_PASS,
  PP_GCC_IPA_PASS,
};

// The `detail` of a PP_CAUSE_FILE.
enum pp_gcc_file_kind {
  PP_GCC_SOURCE_FILE,
  PP_GCC_MODULE,  // The text is the name of a C++ module that has been imported.
};

// The `detail` of a PP_CAUSE_SCOPE.
enum pp_gcc_scope_kind {
  PP_GCC_OTHER_SCOPE,
  PP_GCC_NAMESPACE,
};

enum pp_gcc_cause_kind {
  // It stands for the same namespaces as the latest declaration that had any.
  PP_GCC_SAME_NAMESPACES = PP_CAUSE_OWN,
  // The source has ended. The files that follow asked for the outermost template earlier.
  PP_GCC_DEFERRED,
};
