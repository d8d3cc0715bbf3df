# phaseprof_embed_text(TARGET FILE): lets TARGET `#include "FILE-NAME.inc"` as a string literal.
function(phaseprof_embed_text target file)
  get_filename_component(name ${file} NAME)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/embedded)
  file(READ ${file} text)
  file(CONFIGURE OUTPUT ${folder}/${name}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  target_include_directories(${target} PRIVATE ${folder})
endfunction()
