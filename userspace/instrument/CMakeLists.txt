# What goes into other people's programs: the header, and a library that needs nothing but libc.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(phaseprof_instrument SHARED ${sources})
target_link_libraries(phaseprof_instrument PRIVATE phaseprof_options)
target_compile_options(phaseprof_instrument
  PRIVATE -fno-exceptions -fno-rtti -ftls-model=initial-exec
  INTERFACE $<IF:$<OR:$<COMPILE_LANG_AND_ID:C,Clang>,$<COMPILE_LANG_AND_ID:CXX,Clang>>,-finstrument-functions-after-inlining,-finstrument-functions>)
# Its thread destructor must outlive any dlclose.
target_link_options(phaseprof_instrument PRIVATE LINKER:-z,nodelete LINKER:-z,defs)
set_target_properties(phaseprof_instrument PROPERTIES
  OUTPUT_NAME phaseprof-instrument EXPORT_NAME instrument CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_library(phaseprof_header INTERFACE)
target_include_directories(phaseprof_header INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(phaseprof_header PROPERTIES EXPORT_NAME header)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/phaseprof)
install(FILES phaseprof.h TYPE INCLUDE)
install(TARGETS phaseprof_instrument phaseprof_header EXPORT phaseprof)
install(EXPORT phaseprof NAMESPACE phaseprof:: FILE phaseprof-config.cmake DESTINATION ${package})
include(CMakePackageConfigHelpers)
write_basic_package_version_file(phaseprof-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/phaseprof-config-version.cmake DESTINATION ${package})
