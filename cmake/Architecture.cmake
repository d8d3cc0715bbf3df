# Chooses the folder of arch/ to build with. arch/README.md says what is in one.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64)$")
  set(ARCHITECTURE x86_64)
  set(BPF_ARCHITECTURE x86)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(ARCHITECTURE arm64)
  set(BPF_ARCHITECTURE arm64)
  # As on x86-64, so that a recording gives the same reports on both.
  add_compile_options(-fsigned-char -ffp-contract=off)
else()
  message(FATAL_ERROR "phaseprof runs on x86-64 and arm64, and not on ${CMAKE_SYSTEM_PROCESSOR}.")
endif()
set(ARCHITECTURE_FOLDER ${PROJECT_SOURCE_DIR}/arch/${ARCHITECTURE})
