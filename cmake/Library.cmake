add_library(phaseprof_options INTERFACE)
target_include_directories(phaseprof_options INTERFACE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/userspace)
target_compile_options(phaseprof_options INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers -fstack-protector-strong
  $<$<BOOL:${PHASEPROF_WERROR}>:-Werror>)
target_link_options(phaseprof_options INTERFACE LINKER:--as-needed LINKER:-z,now)

# Apart from the other options, as the library that goes into people's programs takes none.
add_library(phaseprof_sanitizers INTERFACE)
if(PHASEPROF_SANITIZE)
  target_compile_options(phaseprof_sanitizers INTERFACE -fsanitize=${PHASEPROF_SANITIZE}
    -fno-sanitize-recover=all -fno-omit-frame-pointer -gline-tables-only -gdwarf-4)
  target_compile_definitions(phaseprof_sanitizers INTERFACE PHASEPROF_SANITIZED _GLIBCXX_ASSERTIONS)
  target_link_options(phaseprof_sanitizers INTERFACE -fsanitize=${PHASEPROF_SANITIZE} -fuse-ld=lld)
endif()

# phaseprof_library(NAME FOLDER [LINKS...]): the sources of FOLDER as the library phaseprof_NAME.
function(phaseprof_library name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(phaseprof_${name} STATIC ${sources})
  target_link_libraries(phaseprof_${name} PUBLIC phaseprof_options phaseprof_sanitizers ${ARGN})
endfunction()
