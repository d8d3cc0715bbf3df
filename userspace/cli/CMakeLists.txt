file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(phaseprof ${sources})
target_link_libraries(phaseprof PRIVATE
  phaseprof_service CLI11::CLI11)
set_target_properties(phaseprof PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS phaseprof)
