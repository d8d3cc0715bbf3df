// Prints the row of userspace/sandboxed/compilers/gcc_layouts.inc for the gcc whose plugin headers
// this is compiled against. scripts/gcc-layout compiles and runs it.

// gcc's headers do not include what they need, so their order matters.
// clang-format off
#define INCLUDE_MEMORY
#include "gcc-plugin.h"
#include "bversion.h"
#include "tree.h"
#include "cp/cp-tree.h"
#include "tree-pass.h"
#include "cgraph.h"
// clang-format on

// The reader takes these for granted.
static_assert(offsetof(line_map, start_location) == 0, "");
static_assert(offsetof(location_adhoc_data, locus) == 0, "");
static_assert(offsetof(tinst_level, next) == 0, "");
static_assert(offsetof(tinst_level, tldcl) < offsetof(tinst_level, locus), "");
static_assert(sizeof(maps_info_ordinary::used) == sizeof(location_t), "");
static_assert(offsetof(tree_decl_minimal, context) + sizeof(tree) == sizeof(tree_decl_minimal), "");
static_assert(offsetof(ht_identifier, str) < offsetof(ht_identifier, len), "");
static_assert(offsetof(opt_pass, type) < offsetof(opt_pass, name), "");
static_assert(RESERVED_LOCATION_COUNT == 2 && PARSING == 0 && LC_MODULE + 1 == LC_HWM, "");
static_assert(GIMPLE_PASS == 0 && RTL_PASS == 1 && SIMPLE_IPA_PASS == 2 && IPA_PASS == 3, "");
static_assert(tcc_type == 2 && tcc_declaration == 3 && sizeof(tree_code_class) == 4, "");

// Some fields have been renamed.
#if BUILDING_GCC_MAJOR < 14
#define m_expansion expansion
#define m_location_adhoc_data_map location_adhoc_data_map
#endif

#define PRINT(name, value) printf("      .%s = %llu,\n", #name, (unsigned long long)(value))

// offsetof() does not take a bit-field, so this sets one and looks for the byte that has changed.
#define BYTE_OF(type, field, value)                                        \
  [] {                                                                     \
    type object{};                                                         \
    object.field = value;                                                  \
    return (char*)memchr(&object, value, sizeof(object)) - (char*)&object; \
  }()

// The codes that all languages share differ in each major version, so they identify it.
static void print_shared_codes() {
  unsigned count = 0;
  unsigned checksum = 0;
#define DEFTREECODE(symbol, name, code_class, operands) \
  count += 1, checksum = checksum * 31 + code_class;
#include "tree.def"
#undef DEFTREECODE
  printf("{.version = %d,\n .shared_codes = %u,\n .shared_codes_checksum = %u,\n",
         BUILDING_GCC_MAJOR, count, checksum);
}

static void print_line_table() {
  const size_t adhoc = offsetof(line_maps, m_location_adhoc_data_map.data);
  PRINT(last_plain_location, MAX_LOCATION_T);
  PRINT(first_macro_location, LINE_MAP_MAX_LOCATION);
  PRINT(location_bytes, sizeof(location_t));
  PRINT(table_bytes, adhoc + sizeof(void*));
  PRINT(table_ordinary_maps, offsetof(line_maps, info_ordinary.maps));
  PRINT(table_ordinary_count, offsetof(line_maps, info_ordinary.used));
  PRINT(table_macro_maps, offsetof(line_maps, info_macro.maps));
  PRINT(table_macro_count, offsetof(line_maps, info_macro.used));
  PRINT(table_adhoc_data, adhoc);
  PRINT(adhoc_bytes, sizeof(location_adhoc_data));
  PRINT(ordinary_bytes, sizeof(line_map_ordinary));
  PRINT(ordinary_reason, BYTE_OF(line_map_ordinary, reason, LC_MODULE));
  PRINT(ordinary_column_bits, BYTE_OF(line_map_ordinary, m_column_and_range_bits, 255));
  PRINT(ordinary_file, offsetof(line_map_ordinary, to_file));
  PRINT(ordinary_line, offsetof(line_map_ordinary, to_line));
  PRINT(ordinary_included_from, offsetof(line_map_ordinary, included_from));
  PRINT(macro_bytes, sizeof(line_map_macro));
  PRINT(macro_expansion, offsetof(line_map_macro, m_expansion));
  PRINT(module_reason, LC_MODULE);
}

static int inline_namespace_bit() {
  static tree_node node;
  DECL_NAMESPACE_INLINE_P(&node) = 1;
  uint64_t first_word = 0;
  memcpy(&first_word, &node, sizeof(first_word));
  return __builtin_ctzll(first_word);
}

static void print_trees() {
  PRINT(level_declaration, offsetof(tinst_level, tldcl));
  PRINT(level_location, offsetof(tinst_level, locus));
  PRINT(declaration_location, offsetof(tree_decl_minimal, locus));
  PRINT(declaration_name, offsetof(tree_decl_minimal, name));
  PRINT(declaration_context, offsetof(tree_decl_minimal, context));
  PRINT(declaration_assembler_name, offsetof(tree_decl_with_vis, assembler_name));
  PRINT(type_name, offsetof(tree_type_common, name));
  PRINT(identifier_text, offsetof(tree_identifier, id.str));
  PRINT(identifier_length, offsetof(tree_identifier, id.len));
  PRINT(list_purpose, offsetof(tree_list, purpose));
  PRINT(inline_namespace_bit, inline_namespace_bit());
  PRINT(identifier_code, IDENTIFIER_NODE);
  PRINT(list_code, TREE_LIST);
  PRINT(function_code, FUNCTION_DECL);
  PRINT(namespace_code, NAMESPACE_DECL);
  PRINT(unit_code, TRANSLATION_UNIT_DECL);
}

int main() {
  print_shared_codes();
  printf(" .offsets = {\n");
  print_line_table();
  print_trees();
  PRINT(pass_type, offsetof(opt_pass, type));
  PRINT(pass_name, offsetof(opt_pass, name));
  PRINT(symbol_table_state, offsetof(symbol_table, state));
  PRINT(finished_state, FINISHED);
  printf(" }},\n");
}
