# The objects are apart from the program, as packaging/portable links them a second time.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(phaseprof_cli OBJECT ${sources})
target_link_libraries(phaseprof_cli PUBLIC
  phaseprof_service phaseprof_socket phaseprof_sandboxed CLI11::CLI11)
phaseprof_unity(phaseprof_cli)
file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(phaseprof_cli PRIVATE LIBRARIES_FROM_PROGRAMS="${libraries}")

add_executable(phaseprof)
target_link_libraries(phaseprof PRIVATE phaseprof_cli)
set_target_properties(phaseprof PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(phaseprof phaseprof_instrument)
if(NOT INSTALLS_PORTABLE_PROGRAM)
  install(TARGETS phaseprof)
endif()
