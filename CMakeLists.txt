cmake_minimum_required(VERSION 3.25)
project(phaseprof VERSION 0.1.0 LANGUAGES C CXX)

option(PHASEPROF_TESTS "Build the tests" OFF)
option(PHASEPROF_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG -D_FORTIFY_SOURCE=2")

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Library.cmake)
include(cmake/EmbedText.cmake)

add_subdirectory(bpf)
add_subdirectory(userspace)
add_subdirectory(exporters)
add_subdirectory(userspace/cli)

if(PHASEPROF_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
