# portable/phaseprof: the same objects as the usual program, with every library but glibc linked in.
# glibc stays shared, so that users are looked up as the host is set up to, as with LDAP.

# Debian has no static form of these libraries, so they are compiled from its sources.
set(sources ${PHASEPROF_LIBRARY_SOURCES})
file(GLOB_RECURSE compiled ${sources}/zydis/src/*.c ${sources}/prometheus-cpp/core/src/*.cc)
file(CONFIGURE OUTPUT toml.cpp CONTENT "#define TOML_IMPLEMENTATION\n#include <toml++/toml.h>\n")
add_library(unpackaged_libraries STATIC EXCLUDE_FROM_ALL
  ${compiled} ${sources}/fmtlib/src/format.cc ${CMAKE_CURRENT_BINARY_DIR}/toml.cpp)
target_include_directories(unpackaged_libraries PRIVATE ${sources}/zydis/src ${sources}/zydis/include)
target_compile_definitions(unpackaged_libraries PRIVATE TOML_HEADER_ONLY=0)

set(archives ${IBERTY_LIBRARY} ${CAPSTONE_LIBRARY})
foreach(name bpf dw elf seccomp sqlite3 microhttpd z lzma zstd bz2)
  find_library(STATIC_${name} lib${name}.a REQUIRED)
  list(APPEND archives ${STATIC_${name}})
endforeach()
get_filename_component(folder ${STATIC_bpf} DIRECTORY)
file(GLOB abseil ${folder}/libabsl_*.a)
get_property(ours GLOBAL PROPERTY phaseprof_archives)

add_executable(phaseprof_portable $<TARGET_OBJECTS:phaseprof_cli> old_glibc.c without_tls.c)
add_dependencies(phaseprof_portable phaseprof_cli unpackaged_libraries)
target_link_libraries(phaseprof_portable PRIVATE -Wl,--start-group
  ${ours} $<TARGET_FILE:unpackaged_libraries> ${archives} ${abseil} -Wl,--end-group)
target_link_options(phaseprof_portable PRIVATE -static-libstdc++ -static-libgcc -s
  LINKER:--as-needed LINKER:-z,now LINKER:--gc-sections)
set_target_properties(phaseprof_portable PROPERTIES LINKER_LANGUAGE CXX OUTPUT_NAME phaseprof
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/portable)

if(INSTALLS_PORTABLE_PROGRAM)
  install(TARGETS phaseprof_portable)
else()
  set_target_properties(phaseprof_portable PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
