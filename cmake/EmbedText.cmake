# phaseprof_embed_texts(TARGET NAME FILE...): lets TARGET `#include "NAME.inc"`, which holds
# `{"file name without its extension", "contents"},` for each file.
function(phaseprof_embed_texts target name)
  set(pairs "")
  foreach(file IN LISTS ARGN)
    get_filename_component(stem ${file} NAME_WE)
    file(READ ${file} text)
    string(APPEND pairs "{\"${stem}\", R\"embedded(${text})embedded\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/embedded)
  file(CONFIGURE OUTPUT ${folder}/${name}.inc CONTENT "@pairs@" @ONLY)
  target_include_directories(${target} PRIVATE ${folder})
endfunction()
