// Where one running HotSpot keeps what is needed to walk and name its frames.
#pragma once

#include <optional>

#include "model/hotspot_symbols.h"
#include "runtimes/hotspot/jvm_memory.h"

namespace phaseprof {

// Unless a comment says otherwise, each is the offset of a field in bytes.
struct JvmLayout {
  // A region of generated code. Its map has a byte for each segment, which is 0 if a block begins
  // there, and otherwise says how many segments to go back.
  struct Heap {
    uint64_t start = 0;
    uint64_t end = 0;
    uint64_t map = 0;
    uint32_t segment_bits = 0;
  };

  int version = 0;
  std::vector<Heap> heaps;
  uint64_t call_stub_return = 0;  // The address to which Java returns when native code called it.

  uint64_t block_bytes = 0;  // The size of the header before each CodeBlob.
  uint64_t blob_name = 0;
  uint64_t blob_size = 0;
  uint64_t blob_frame_words = 0;
  uint64_t blob_frame_complete = 0;
  uint64_t blob_code = 0;

  uint64_t compiled_id = 0;
  uint64_t compiled_method = 0;
  uint64_t compiled_scopes = 0;
  uint64_t compiled_metadata = 0;
  uint64_t compiled_places = 0;  // Where its array of PcDesc begins,
  uint64_t compiled_places_end = 0;
  uint64_t compiled_deopt_handler = 0;
  uint64_t compiled_other_deopt_handler = 0;
  uint64_t compiled_original_pc = 0;
  uint64_t place_bytes = 0;  // The size of a PcDesc.
  uint64_t place_offset = 0;
  uint64_t place_scope = 0;

  uint64_t method_constant_part = 0;
  uint64_t method_pool = 0;  // These three are in the constant part.
  uint64_t method_name = 0;
  uint64_t method_signature = 0;
  uint64_t pool_bytes = 0;  // The size of a ConstantPool's header.
  uint64_t pool_class = 0;
  uint64_t class_name = 0;
  uint64_t symbol_length = 0;
  uint64_t symbol_text = 0;
};

// Their names in the JVM's tables.
inline constexpr auto kJvmFields = std::to_array<std::pair<const char*, uint64_t JvmLayout::*>>({
    {"HeapBlock", &JvmLayout::block_bytes},
    {"CodeBlob::_name", &JvmLayout::blob_name},
    {"CodeBlob::_size", &JvmLayout::blob_size},
    {"CodeBlob::_frame_size", &JvmLayout::blob_frame_words},
    {"CodeBlob::_frame_complete_offset", &JvmLayout::blob_frame_complete},
    {"CodeBlob::_code_begin", &JvmLayout::blob_code},
    {"nmethod::_compile_id", &JvmLayout::compiled_id},
    {"CompiledMethod::_method", &JvmLayout::compiled_method},
    {"CompiledMethod::_scopes_data_begin", &JvmLayout::compiled_scopes},
    {"nmethod::_metadata_offset", &JvmLayout::compiled_metadata},
    {"nmethod::_scopes_pcs_offset", &JvmLayout::compiled_places},
    {"nmethod::_dependencies_offset", &JvmLayout::compiled_places_end},
    {"CompiledMethod::_deopt_handler_begin", &JvmLayout::compiled_deopt_handler},
    {"CompiledMethod::_deopt_mh_handler_begin", &JvmLayout::compiled_other_deopt_handler},
    {"nmethod::_orig_pc_offset", &JvmLayout::compiled_original_pc},
    {"PcDesc", &JvmLayout::place_bytes},
    {"PcDesc::_pc_offset", &JvmLayout::place_offset},
    {"PcDesc::_scope_decode_offset", &JvmLayout::place_scope},
    {"Method::_constMethod", &JvmLayout::method_constant_part},
    {"ConstMethod::_constants", &JvmLayout::method_pool},
    {"ConstMethod::_name_index", &JvmLayout::method_name},
    {"ConstMethod::_signature_index", &JvmLayout::method_signature},
    {"ConstantPool", &JvmLayout::pool_bytes},
    {"ConstantPool::_pool_holder", &JvmLayout::pool_class},
    {"Klass::_name", &JvmLayout::class_name},
    {"Symbol::_length", &JvmLayout::symbol_length},
    {"Symbol::_body", &JvmLayout::symbol_text},
});

// Reads the JVM's own tables. `symbols` are addresses in its process. There is no value if its
// memory could not be read, and this throws an Error if it is a JVM that is not supported.
std::optional<JvmLayout> read_jvm_layout(JvmMemory& memory, const HotSpotAddresses& symbols);

}  // namespace phaseprof
