# Each library links only to those above it.
phaseprof_library(base base absl::time fmt::fmt Threads::Threads tomlplusplus::tomlplusplus)
phaseprof_library(binary binary phaseprof_base absl::flat_hash_map PkgConfig::libdw ZLIB::ZLIB
  ${IBERTY_LIBRARY} ${ZYDIS_LIBRARY})
phaseprof_library(sandbox sandbox phaseprof_binary PkgConfig::libseccomp)
phaseprof_library(capture capture phaseprof_binary phaseprof_bpf)
phaseprof_library(process process phaseprof_base absl::flat_hash_map absl::node_hash_map)
phaseprof_library(files files phaseprof_process)
phaseprof_library(unwind unwind phaseprof_binary phaseprof_process)
phaseprof_library(phases phases phaseprof_process phaseprof_unwind)
phaseprof_library(steps steps phaseprof_files)
phaseprof_library(calls calls phaseprof_phases phaseprof_sandbox nlohmann_json::nlohmann_json)
phaseprof_library(gate gate phaseprof_capture phaseprof_process phaseprof_sandbox absl::flat_hash_set)
phaseprof_library(probes probes phaseprof_files phaseprof_gate)
phaseprof_library(naming naming phaseprof_files phaseprof_sandbox ${CMAKE_DL_LIBS})
phaseprof_library(store store phaseprof_base SQLite::SQLite3 nlohmann_json::nlohmann_json)
phaseprof_library(pipeline pipeline phaseprof_calls phaseprof_naming phaseprof_probes
  phaseprof_steps)
phaseprof_library(analysis analysis phaseprof_calls phaseprof_store absl::flat_hash_map absl::flat_hash_set)
# A damaged recording may hold any numbers. Sums of them are then wrong, but never undefined.
target_compile_options(phaseprof_analysis PUBLIC -fwrapv)

set_source_files_properties(base/version.cpp PROPERTIES
  COMPILE_DEFINITIONS PHASEPROF_VERSION="${PROJECT_VERSION}")
file(GLOB presets CONFIGURE_DEPENDS probes/presets/*.toml)
phaseprof_embed_texts(phaseprof_probes presets ${presets})
phaseprof_embed_texts(phaseprof_store schema ${CMAKE_CURRENT_SOURCE_DIR}/store/schema.sql)

add_subdirectory(instrument)
