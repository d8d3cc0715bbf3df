file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(phaseprof ${sources})
target_link_libraries(phaseprof PRIVATE
  phaseprof_service phaseprof_socket phaseprof_sandboxed CLI11::CLI11)
phaseprof_unity(phaseprof)
set_target_properties(phaseprof PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(phaseprof phaseprof_instrument)
install(TARGETS phaseprof)

file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(phaseprof PRIVATE LIBRARIES_FROM_PROGRAMS="${libraries}")
