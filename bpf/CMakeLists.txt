# Compiles each program, links them into one object and wraps that in a skeleton header.
# bpftool's linker needs maps defined before they are used, so the files that define them come first.
set(programs state causes/causes causes/images causes/items causes/gcc
  causes/llvm/chain causes/llvm/declarations causes/llvm/files causes/llvm/passes runtimes/python
  lifecycle file_uses memory sampler kernel_symbols markers allocations gate)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/causes/llvm ${CMAKE_CURRENT_BINARY_DIR}/runtimes)

if(PHASEPROF_WERROR)
  set(errors -Werror)
endif()
foreach(program IN LISTS programs)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${program}.bpf.o)
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${BPF_CLANG} -target bpf -mcpu=v3 -D__TARGET_ARCH_${BPF_ARCHITECTURE} -O2 -g
            -Wall -Wextra -Wno-unused-parameter ${errors} -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.
            -I ${PROJECT_SOURCE_DIR} -I ${ARCHITECTURE_FOLDER}
            -isystem ${PROJECT_SOURCE_DIR}/vmlinux/${ARCHITECTURE} -MD -MF ${object}.d
            -c ${CMAKE_CURRENT_SOURCE_DIR}/${program}.bpf.c -o ${object}
    DEPENDS ${program}.bpf.c
    DEPFILE ${object}.d
    VERBATIM)
  list(APPEND objects ${object})
endforeach()

add_custom_command(
  OUTPUT phaseprof.skel.h
  COMMAND ${BPFTOOL} gen object phaseprof.o ${objects}
  COMMAND ${BPFTOOL} gen skeleton phaseprof.o name phaseprof_bpf > phaseprof.skel.h
  DEPENDS ${objects}
  VERBATIM)
add_custom_target(phaseprof_skeleton DEPENDS phaseprof.skel.h)

add_library(phaseprof_bpf INTERFACE)
add_dependencies(phaseprof_bpf phaseprof_skeleton)
target_include_directories(phaseprof_bpf SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(phaseprof_bpf INTERFACE PkgConfig::libbpf)
