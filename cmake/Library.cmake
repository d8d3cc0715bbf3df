add_library(phaseprof_options INTERFACE)
target_include_directories(phaseprof_options INTERFACE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/userspace ${ARCHITECTURE_FOLDER})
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

# phaseprof_unity(TARGET [FILES_PER_UNIT]): compiles the target's sources together. Names in their
# anonymous namespaces must then differ.
function(phaseprof_unity target)
  set(files_per_unit ${ARGN} 0)
  list(GET files_per_unit 0 files_per_unit)
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${PHASEPROF_UNITY} UNITY_BUILD_BATCH_SIZE ${files_per_unit})
endfunction()

# phaseprof_library(NAME FOLDER [LINKS...]): the sources in FOLDER and its subfolders, and those in the
# architecture's folder NAME, as the library phaseprof_NAME.
function(phaseprof_library name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp ${ARCHITECTURE_FOLDER}/${name}/*.cpp)
  add_library(phaseprof_${name} STATIC ${sources})
  target_link_libraries(phaseprof_${name} PUBLIC phaseprof_options phaseprof_sanitizers ${ARGN})
  phaseprof_unity(phaseprof_${name})
  set_property(GLOBAL APPEND PROPERTY phaseprof_archives $<TARGET_FILE:phaseprof_${name}>)
endfunction()
