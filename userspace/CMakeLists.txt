# Each library links only to those above it.
phaseprof_library(base base absl::strings absl::time fmt::fmt Threads::Threads
  tomlplusplus::tomlplusplus)
phaseprof_library(ipc ipc phaseprof_base)
phaseprof_library(socket socket phaseprof_ipc)
phaseprof_library(unwind_tables unwind_tables phaseprof_base absl::flat_hash_map)
phaseprof_library(sandbox sandbox phaseprof_ipc ZLIB::ZLIB)
# What runs inside the sandbox. Only the program's main() links to it, and the tests check that.
phaseprof_library(sandboxed sandboxed phaseprof_sandbox phaseprof_unwind_tables PkgConfig::libdw
  PkgConfig::libseccomp ZLIB::ZLIB ${IBERTY_LIBRARY} ${ZYDIS_LIBRARY} ${CAPSTONE_LIBRARY})
phaseprof_library(capture capture phaseprof_base phaseprof_bpf absl::flat_hash_map
  absl::flat_hash_set absl::inlined_vector)
phaseprof_library(process process phaseprof_base absl::flat_hash_map absl::node_hash_map)
phaseprof_library(files files phaseprof_process)
phaseprof_library(unwind unwind phaseprof_process phaseprof_unwind_tables)
phaseprof_library(phases phases phaseprof_process phaseprof_unwind)
phaseprof_library(steps steps phaseprof_files)
phaseprof_library(graph graph phaseprof_steps absl::flat_hash_set absl::inlined_vector)
phaseprof_library(waits waits phaseprof_process)
phaseprof_library(causes causes phaseprof_unwind phaseprof_files phaseprof_sandbox phaseprof_capture)
phaseprof_library(calls calls phaseprof_phases)
phaseprof_library(gate gate phaseprof_capture phaseprof_ipc phaseprof_process absl::flat_hash_set)
phaseprof_library(probes probes phaseprof_causes phaseprof_files phaseprof_gate phaseprof_sandbox)
phaseprof_library(naming naming phaseprof_files phaseprof_sandbox ${CMAKE_DL_LIBS})
phaseprof_library(runtimes runtimes phaseprof_naming phaseprof_unwind)
phaseprof_library(store store phaseprof_process phaseprof_sandbox SQLite::SQLite3
  nlohmann_json::nlohmann_json)
phaseprof_library(pipeline pipeline phaseprof_calls phaseprof_causes phaseprof_naming phaseprof_probes
  phaseprof_graph phaseprof_runtimes phaseprof_waits)
phaseprof_library(analysis analysis phaseprof_store absl::flat_hash_map absl::flat_hash_set)
# A damaged recording may hold any numbers. Sums of them are then wrong, but never undefined.
target_compile_options(phaseprof_analysis PUBLIC -fwrapv)

set_source_files_properties(base/version.cpp PROPERTIES
  COMPILE_DEFINITIONS PHASEPROF_VERSION="${PROJECT_VERSION}")
file(GLOB presets CONFIGURE_DEPENDS probes/presets/*.toml)
phaseprof_embed_texts(phaseprof_probes presets ${presets})
phaseprof_embed_texts(phaseprof_store schema ${CMAKE_CURRENT_SOURCE_DIR}/store/schema.sql)

# Each file in steps/programs defines one reader, named after the file. See its program_reader.h.
file(GLOB readers CONFIGURE_DEPENDS steps/programs/*.cpp)
list(TRANSFORM readers REPLACE ".*/(.*)\\.cpp" "read_\\1")
list(JOIN readers ", " readers)
file(CONFIGURE OUTPUT embedded/program_readers.inc CONTENT
  "ProgramReader ${readers};  // NOLINT(readability-redundant-declaration)
constexpr std::array kProgramReaders = {${readers}};\n")
target_include_directories(phaseprof_steps PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)

add_subdirectory(instrument)
