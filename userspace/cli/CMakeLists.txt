file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(phaseprof ${sources})
target_link_libraries(phaseprof PRIVATE
  phaseprof_exporters phaseprof_pipeline phaseprof_store CLI11::CLI11)
set_target_properties(phaseprof PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set_source_files_properties(arguments.cpp record.cpp PROPERTIES
  COMPILE_DEFINITIONS PHASEPROF_VERSION="${PROJECT_VERSION}")
install(TARGETS phaseprof)
