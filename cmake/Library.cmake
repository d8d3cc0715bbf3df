add_library(phaseprof_options INTERFACE)
target_include_directories(phaseprof_options INTERFACE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/userspace)
target_compile_options(phaseprof_options INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers -fstack-protector-strong
  $<$<BOOL:${PHASEPROF_WERROR}>:-Werror>)
target_link_options(phaseprof_options INTERFACE LINKER:--as-needed LINKER:-z,now)

# phaseprof_library(NAME FOLDER [LINKS...]): the sources of FOLDER as the library phaseprof_NAME.
function(phaseprof_library name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(phaseprof_${name} STATIC ${sources})
  target_link_libraries(phaseprof_${name} PUBLIC phaseprof_options ${ARGN})
endfunction()
